package reckon_test

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/recording"
	rt "github.com/reckon/reckon/reckontest"
)

// Such a reply is discarded. In the second, the recorder changed the ids of the results.
var cutWithACallOpen = []string{"sdkpy--streaming-incomplete-partial-response", "rig--opus-4-8-web-search-dynamic-filtering-succeeds"}

func TestEveryRecordedReplyIsSentBackAsItCame(t *testing.T) {
	for _, r := range recording.All(t) {
		for i, x := range r.Exchanges {
			if x.Response.Status != http.StatusOK {
				continue
			}
			t.Run(fmt.Sprint(r.Name, "#", i), func(t *testing.T) {
				srv := rt.Config{SkipSignatures: true, AllowRefusals: true}.Start(t, rt.Replay(http.StatusOK, x.Response.Body), rt.Rounds(rt.Say("Done.")))
				conv := agentFor(t, srv, reckon.Config{MaxTokens: 20_000, CompactAt: -1}).NewConversation()
				if _, _ = conv.Run(t.Context(), "Go."); len(srv.Requests()) == 1 {
					_, _ = conv.Run(t.Context(), "And now?")
				}
				message := x.Response.Message(t)
				want := slices.DeleteFunc(message["content"].([]any), func(b any) bool { return b.(recording.Object)["text"] == "" })
				blank := !slices.ContainsFunc(want, func(b any) bool {
					text, ok := b.(recording.Object)["text"].(string)
					return !ok || strings.TrimSpace(text) != ""
				})
				next := srv.Requests()[1]
				if blank || slices.Contains(cutWithACallOpen, r.Name) {
					equal(t, "replies sent back", strings.Contains(next.Body(), `"assistant"`), false)
					return
				}
				got, _ := recording.Decode[[]any](next.Field("messages.1.content"))
				if !reflect.DeepEqual(got, want) {
					t.Errorf("stop reason %v:\n got %.600s\nwant %.600s", message["stop_reason"], asJSON(t, got), asJSON(t, want))
				}
			})
		}
	}
}
