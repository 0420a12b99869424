//go:build !race

package worker

const capsMemory = true
