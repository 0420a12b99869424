package recording_test

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/recording"
	"github.com/reckon/reckon/internal/recording/events"
)

func TestTagsSelect(t *testing.T) {
	if all, ptc := len(recording.All(t)), len(recording.All(t, "ptc")); all != 120 || ptc != 3 {
		t.Errorf("got %d recordings and %d tagged ptc, want 120 and 3", all, ptc)
	}
}

// The official SDK's accumulator is the independent reader here.
func TestStreamsRebuildTheirMessages(t *testing.T) {
	for _, r := range recording.All(t) {
		for i, x := range r.Exchanges {
			stream := x.Response.Stream()
			if x.Response.Streamed() || x.Response.Status != http.StatusOK {
				if events.Join(events.Split(stream)) != x.Response.Body {
					t.Errorf("%s #%d: the body changed", r.Name, i)
				}
				continue
			}
			var got, want anthropic.BetaMessage
			for line := range strings.Lines(stream) {
				if data, ok := strings.CutPrefix(line, "data: "); ok {
					var event anthropic.BetaRawMessageStreamEventUnion
					if err := json.Unmarshal([]byte(data), &event); err != nil {
						t.Fatalf("%s #%d: %v", r.Name, i, err)
					}
					if err := got.Accumulate(event); err != nil {
						t.Fatalf("%s #%d: %v", r.Name, i, err)
					}
				}
			}
			if err := json.Unmarshal([]byte(x.Response.Body), &want); err != nil {
				t.Fatal(err)
			}
			if got, want := gist(t, got), gist(t, want); !reflect.DeepEqual(got, want) {
				t.Errorf("%s #%d:\n got %v\nwant %v", r.Name, i, got, want)
			}
		}
	}
}

func gist(t *testing.T, m anthropic.BetaMessage) any {
	data, err := json.Marshal([]any{m.ToParam(), m.StopReason, m.Container.ID, m.Usage.InputTokens, m.Usage.OutputTokens})
	if err != nil {
		t.Fatal(err)
	}
	return gjson.ParseBytes(data).Value()
}
