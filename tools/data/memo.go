package data

import "sync"

// A memo is a map for concurrent use that forgets everything when it is full.
type memo[V any] struct {
	mu     sync.Mutex
	values map[string]V
}

const memoSize = 10_000

func (m *memo[V]) Get(key string) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	v, ok := m.values[key]
	return v, ok
}

func (m *memo[V]) Put(key string, v V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil || len(m.values) == memoSize {
		m.values = map[string]V{}
	}
	m.values[key] = v
}
