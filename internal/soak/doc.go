// Package soak has only a test: many runs at once that use every part of
// reckon, against an API that often fails. It runs on Linux.
package soak
