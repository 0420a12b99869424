package market

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	maxCacheBytes = 64 << 20 // in memory
	maxCacheAge   = 24 * time.Hour
	cacheSuffix   = ".reply"
)

type reply struct {
	body      []byte
	retrieved time.Time
}

// A cache keeps replies by address, in memory and, if it has a folder, on disk.
// A folder that cannot be used costs only more requests, so its errors are dropped.
type cache struct {
	dir     string
	mu      sync.Mutex
	replies map[string]reply
}

// path is a hash, because an address can hold a key.
func (c *cache) path(address string) string {
	return filepath.Join(c.dir, fmt.Sprintf("%x%s", sha256.Sum256([]byte(address)), cacheSuffix))
}

func (c *cache) get(address string, maxAge time.Duration) (reply, bool) {
	c.mu.Lock()
	r := c.replies[address]
	c.mu.Unlock()
	if fresh := time.Since(r.retrieved) < maxAge; fresh || c.dir == "" {
		return r, fresh
	}
	info, err := os.Stat(c.path(address))
	if err != nil || time.Since(info.ModTime()) >= maxAge {
		return reply{}, false
	}
	body, err := os.ReadFile(c.path(address))
	return reply{body, info.ModTime()}, err == nil
}

func (c *cache) put(address string, r reply) {
	c.mu.Lock()
	c.replies[address] = r
	c.evict()
	c.mu.Unlock()
	if c.dir != "" {
		_ = c.save(address, r.body)
	}
}

// evict keeps the newest replies that fit in maxCacheBytes.
func (c *cache) evict() {
	size, newestFirst := 0, func(a, b string) int { return c.replies[b].retrieved.Compare(c.replies[a].retrieved) }
	for _, address := range slices.SortedFunc(maps.Keys(c.replies), newestFirst) {
		size += len(c.replies[address].body)
		if size > maxCacheBytes {
			delete(c.replies, address)
		}
	}
}

// save writes a reply whole or not at all, and removes those that have expired.
func (c *cache) save(address string, body []byte) error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	entries, _ := os.ReadDir(c.dir)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && strings.HasSuffix(e.Name(), cacheSuffix) && time.Since(info.ModTime()) > maxCacheAge {
			_ = os.Remove(filepath.Join(c.dir, e.Name()))
		}
	}
	partial := filepath.Join(c.dir, rand.Text()+cacheSuffix)
	if err := os.WriteFile(partial, body, 0o600); err != nil {
		return err
	}
	return os.Rename(partial, c.path(address))
}
