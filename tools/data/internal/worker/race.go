//go:build race

package worker

// The race detector maps terabytes of shadow memory, which no cap allows.
const capsMemory = false
