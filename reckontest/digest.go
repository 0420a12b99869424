package reckontest

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/tidwall/gjson"
)

// A digest stands for some content. It is the same in every process, so that one
// server can check what another has signed. It guards against mistakes only.
type digest uint64

func digestOf(text string) digest {
	sum := sha256.Sum256([]byte(text))
	return digest(binary.LittleEndian.Uint64(sum[:]))
}

// with returns the digest of d followed by next.
func (d digest) with(next digest) digest {
	x := (d+1)*0x9e3779b97f4a7c15 ^ next
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// digestJSON digests a value as parsed: spacing, escapes and key order do not count.
func digestJSON(v gjson.Result) digest {
	var d digest
	switch {
	case v.IsObject():
		v.ForEach(func(key, value gjson.Result) bool {
			d += digestOf(key.Str).with(digestJSON(value))
			return true
		})
		return d.with('{')
	case v.IsArray():
		v.ForEach(func(_, value gjson.Result) bool {
			d = d.with(digestJSON(value))
			return true
		})
		return d.with('[')
	case v.Type == gjson.String:
		return digestOf(v.Str).with('"')
	}
	return digestOf(v.Raw)
}

// digestEntry digests a block or a tool, without the fields that the model never
// sees. The content of a tool result is left to the caller.
func digestEntry(v gjson.Result, skipContent bool) digest {
	var d digest
	v.ForEach(func(key, value gjson.Result) bool {
		unseen := key.Str == "cache_control" || key.Str == "caller" || key.Str == "content" && skipContent
		if !unseen && value.Type != gjson.Null && value.Type != gjson.False {
			d += digestOf(key.Str).with(digestJSON(value))
		}
		return true
	})
	return d
}

// digestOrder digests the order of a value's keys, which only the cache minds.
func digestOrder(v gjson.Result) digest {
	var d digest
	if v.Type == gjson.JSON {
		v.ForEach(func(key, value gjson.Result) bool {
			d = d.with(digestOf(key.Str)).with(digestOrder(value))
			return true
		})
	}
	return d
}
