package wire

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
)

const removedMedia = "[An attachment was removed here, because the API refused it.]"

var blockPath = regexp.MustCompile(`^messages\.(\d+)\.content\.(\d+)(?:\.(?:tool_result\.)?content\.(\d+))?`)

// RefusedMedia returns the places of the images and documents that an error
// names, in its paths or at the start of its message. It returns nil unless each is one.
func (r *Request) RefusedMedia(e *claude.Error) (places []record.Place) {
	var sent []int // the place in the history of each message of the request
	for i, m := range r.History.messages {
		onlyAdds := !slices.ContainsFunc(m.blocks, func(b claude.Block) bool { return b.Type != typeToolAddition })
		if m.effort != "" && r.sendsEffort() || m.effort == "" && (r.Model.SystemMessages || !onlyAdds) {
			sent = append(sent, i)
		}
	}
	paths := e.Paths
	if len(paths) == 0 {
		paths = []string{e.Message}
	}
	for _, path := range paths {
		found := blockPath.FindStringSubmatch(path)
		if found == nil {
			return nil
		}
		message, _ := strconv.Atoi(found[1]) // too many digits give the largest number
		if message >= len(sent) {
			return nil
		}
		place := record.Place{Message: sent[message]}
		place.Block, _ = strconv.Atoi(found[2])
		if found[3] != "" {
			inner, _ := strconv.Atoi(found[3])
			place.Inner = &inner
		}
		if !r.History.holdsMedia(place) {
			return nil
		}
		places = append(places, place)
	}
	return places
}

func (h *History) holdsMedia(p record.Place) bool {
	if min(p.Message, p.Block) < 0 || p.Message >= len(h.messages) || p.Block >= len(h.messages[p.Message].blocks) {
		return false
	}
	b := h.messages[p.Message].blocks[p.Block]
	if p.Inner != nil {
		b.Type = gjson.GetBytes(b.Raw, innerPath(p)+".type").Str
	}
	return b.Type == claude.TypeImage || b.Type == claude.TypeDocument
}

func innerPath(p record.Place) string { return "content." + strconv.Itoa(*p.Inner) }

// DropMedia replaces the images and documents at those places by a few words.
func (h *History) DropMedia(places []record.Place) {
	for _, p := range places {
		if !h.holdsMedia(p) {
			continue
		}
		blocks, words := slices.Clone(h.messages[p.Message].blocks), TextBlock(removedMedia)
		if b := &blocks[p.Block]; p.Inner == nil {
			*b = words
		} else {
			b.Raw, _ = sjson.SetRawBytes(b.Raw, innerPath(p), words.Raw) // holdsMedia has checked the path
		}
		h.messages[p.Message].blocks = blocks
	}
	h.measure()
}

// Precedes reports whether a place was added after m.
func (m Mark) Precedes(p record.Place) bool {
	return p.Message >= m.messages || p.Message == m.messages-1 && p.Block >= m.blocks
}

// RepliedAfter reports whether a reply follows a place.
func (h *History) RepliedAfter(p record.Place) bool {
	return slices.ContainsFunc(h.messages[p.Message:], func(m message) bool { return m.role == assistant })
}
