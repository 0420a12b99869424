package claude

import "time"

// A Cache is a lifetime for the prompt cache.
type Cache string

// The zero Cache leaves the choice to reckon, which begins with Cache5m.
const (
	Cache5m  Cache = "5m"
	Cache1h  Cache = "1h"
	CacheOff Cache = "off"
)

// TTL returns how long an entry lives after its last use.
func (c Cache) TTL() time.Duration {
	switch c {
	case CacheOff:
		return 0
	case Cache1h:
		return time.Hour
	}
	return 5 * time.Minute
}
