// Package common hands the same value to all in a process who ask for it by the same key.
package common

import (
	"runtime"
	"sync"
	"weak"
)

// Values holds a value for each key, for as long as anybody else does. The zero Values is ready to use.
type Values[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]weak.Pointer[V]
}

// Get returns the key's value, which begins as the zero V.
func (c *Values[K, V]) Get(key K) *V {
	c.mu.Lock()
	defer c.mu.Unlock()
	v := c.values[key].Value()
	if v == nil {
		if c.values == nil {
			c.values = map[K]weak.Pointer[V]{}
		}
		v = new(V)
		c.values[key] = weak.Make(v)
		runtime.AddCleanup(v, c.forget, key)
	}
	return v
}

func (c *Values[K, V]) forget(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.values[key].Value() == nil {
		delete(c.values, key)
	}
}
