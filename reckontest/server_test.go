package reckontest

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/reckon/reckon/internal/corpus"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A spy collects the failures that a server reports.
type spy struct {
	*testing.T
	failures chan string
}

func (s spy) Errorf(format string, args ...any) { s.failures <- fmt.Sprintf(format, args...) }

func TestMistakesFailTheTest(t *testing.T) {
	for want, test := range map[string]struct {
		turns   []Turn
		changes []string
	}{
		"would refuse request 1 with 400: colour": {[]Turn{Say("Yes.")}, []string{"colour", "1"}},
		"no turn left":         {},
		"the script panicked":  {turns: []Turn{Script(func(r *Request) Turn { return Say(r.Results[0].Text) })}},
		"does not declare":     {turns: []Turn{Reply(WebSearch("NVDA"))}},
		"no Code is running":   {turns: []Turn{Reply(CodeCall("price", nil))}},
		"the input for price:": {turns: []Turn{Reply(Call("price", func() {}))}},
	} {
		s := spy{t, make(chan string, 1)}
		newChat(t, Start(s, test.turns...)).with(test.changes...).refused("400")
		if len(s.failures) != 1 || !strings.Contains(<-s.failures, want) {
			t.Errorf("no failure with %q", want)
		}
	}
}

func TestRequestView(t *testing.T) {
	srv := Start(t, Say("Hello."), Reply(Call("price", map[string]int{"a": 1}).ID("one")), Say("No.").Refuse("cyber", "Unsafe."))
	c := newChat(t, srv).with("system", `"Be brief."`)
	c.round()
	c.add("user", `"And AMD?"`)
	c.round()
	c.add("user", `"Hurry."`)
	c.add("system", `"Finish."`)
	equal(t, "refusal", c.ok().Get("[stop_reason,stop_details.category]").Raw, `["refusal","cyber"]`)
	r := srv.Requests()[2]
	equal(t, "place", fmt.Sprint(r.System, r.Question, r.Round, r.Replies, r.Note), "Be brief.And AMD?1 2Hurry.\nFinish.")
	equal(t, "result", r.Results[0], Result{ID: "one", Name: "price", Input: `{"a":1}`, Text: "181"})
	equal(t, "body", r.Body(), c.body)
	equal(t, "field", r.Field("tools.0.name"), `"price"`)

	srv.Add(Say("Yes.").Times(2))
	c.with("messages.6", "", "messages.5", "", "messages.4.content.-1", `{"type":"text","text":"Stop. And TSM?"}`).ok()
	equal(t, "a question beside results", fmt.Sprint(srv.Last().Question, srv.Last().Round), "Stop. And TSM?0")
	c.body = gjson.Get(c.body, "@pretty").Raw
	c.ok()
	equal(t, "indented body", srv.Last().Body(), c.body)
}

func TestWhatIsSentIsAcceptedBack(t *testing.T) {
	srv := Start(t)
	rapid.Check(t, func(rt *rapid.T) {
		c := newChat(t, srv).with("thinking", `{"type":"adaptive","display":"summarized"}`,
			"tools.-1", `{"type":"web_search_20260209","name":"web_search"}`)
		for range 4 {
			text := "a" + rapid.String().Draw(rt, "text")
			kinds := []Part{
				Think(text), Think(""), Redacted(), Text(text), Call("price", map[string]string{text: text}), WebSearch(text),
				Raw(`{"type":"novel","n":9007199254740993}`), Raw(`{"type":"text","text":"Hi","novel":true}`),
			}
			var parts []Part
			for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(kinds)-1), 0, 5).Draw(rt, "parts") {
				parts = append(parts, kinds[i])
			}
			srv.Add(Reply(append(parts, kinds[rapid.IntRange(3, len(kinds)-1).Draw(rt, "last")])...)) // not thinking
			if c.round().Get("stop_reason").Str == "end_turn" {
				c.add("user", `"Go on."`)
			}
		}
	})
}

func TestConcurrentConversationsWithABoundedLog(t *testing.T) {
	srv := Config{Keep: 5, BytesPerToken: 100}.Start(t, Script(func(r *Request) Turn {
		if r.Round < 2 {
			return Reply(Think("On."), Call("price", nil))
		}
		return Say(r.Question)
	}))
	each := corpus.Size(4, 100)
	var workers sync.WaitGroup
	for worker := range 50 {
		workers.Go(func() {
			for i := range each {
				question := fmt.Sprintf(`"%d of %d"`, i, worker)
				c := newChat(t, srv).with("messages.0.content", question)
				c.round()
				c.round()
				equal(t, "answer", c.ok().Get("content.0.text").Raw, question)
			}
		})
	}
	workers.Wait()
	equal(t, "requests kept", len(srv.Requests()), 5)
	equal(t, "output billed", srv.Billed().Output, 50*each*(8+8+1))
}

// The server must survive any body.
func FuzzRequest(f *testing.F) {
	srv := lax.Start(f, Rounds(Reply(Think("On."), Call("price", nil))))
	c := newChat(f, srv).with("Anthropic-Beta", betaCompact+","+betaEffort)
	c.round()
	f.Add(c.body)
	f.Add(c.with("compaction.type", `"summarize"`, "tools.0.strict", "true", "messages.-1", `{"role":"system","content":[]}`).body)
	f.Add(c.with("messages", `[1,null,{"role":"user","content":[1,[]]}]`, "tools", "[1]").body)
	f.Fuzz(func(t *testing.T, body string) {
		c := c.with()
		c.body = body
		if _, reply, err := c.post(); err != nil || !json.Valid([]byte(reply)) && !strings.HasPrefix(reply, "event:") {
			t.Errorf("got %s, %v", reply, err)
		}
	})
}

// BenchmarkThousandRounds has a call and a result of 500 bytes in each round.
func BenchmarkThousandRounds(b *testing.B) {
	for b.Loop() {
		c := newChat(b, Start(b, Rounds(Reply(Think("On."), Call("price", nil))))).with("cache_control.type", `"ephemeral"`)
		before, after, _ := strings.Cut(c.body, `}]`+`,"cache_control"`)
		var history strings.Builder
		for range 1000 {
			c.body = before + "}" + history.String() + `],"cache_control"` + after
			reply := c.ok()
			fmt.Fprintf(&history, `,{"role":"assistant","content":%s},{"role":"user","content":[{"type":"tool_result","tool_use_id":%s,"content":"%500d"}]}`,
				reply.Get("content").Raw, reply.Get("content.1.id").Raw, 1)
		}
	}
}
