package uistream_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/uistream"
)

// A shop is an agent behind both handlers, with one conversation.
type shop struct {
	model   *rt.Server
	url     string
	refunds atomic.Int32
}

func newShop(t *testing.T, turns ...rt.Turn) *shop {
	s := &shop{model: rt.Start(t, turns...)}
	tool := func(name string, change func(*reckon.Tool)) reckon.Tool {
		t := reckon.Tool{Name: name, Description: "A tool.", Schema: []byte(`{"type":"object"}`)}
		t.Run = func(context.Context, json.RawMessage) (any, error) {
			if name == "refund" {
				s.refunds.Add(1)
			}
			return map[string]string{"did": name}, nil
		}
		change(&t)
		return t
	}
	guard := func(t *reckon.Tool) { t.NeedsApproval = func(json.RawMessage) bool { return true } }
	agent, err := reckon.New(reckon.Config{BaseURL: s.model.URL, APIKey: "test", Depth: reckon.Deep, RetryDelay: time.Millisecond, Tools: []reckon.Tool{
		tool("look", func(t *reckon.Tool) { t.ReadOnly = true }), tool("refund", guard), tool("erase", guard),
		tool("locate", func(t *reckon.Tool) { t.Run, t.External = nil, true }),
	}})
	if err != nil {
		t.Fatal(err)
	}
	conv := agent.NewConversation()
	open := func(_ *http.Request, thread string) (*reckon.Conversation, error) {
		if thread != "one" {
			return nil, errors.New("not your thread")
		}
		return conv, nil
	}
	routes := http.NewServeMux()
	routes.Handle("POST /aisdk", uistream.AISDK(open))
	routes.Handle("POST /agui", uistream.AGUI(open))
	srv := httptest.NewServer(routes)
	t.Cleanup(srv.Close)
	s.url = srv.URL
	return s
}

// play has a real client take the actions, and returns what it shows after each.
func (s *shop) play(t *testing.T, protocol, actions string) (seen []string) {
	modules := os.Getenv("RECKON_TEST_NODE")
	if modules == "" {
		t.Skip("needs the clients from npm: source .ci/node, which sets RECKON_TEST_NODE")
	}
	node := exec.CommandContext(t.Context(), "node", "testdata/clients.cjs", protocol, s.url+"/"+protocol, actions)
	node.Env, node.Stderr = []string{"PATH=" + os.Getenv("PATH"), "NODE_PATH=" + modules}, t.Output()
	out, err := node.Output()
	if err != nil || json.Unmarshal(out, &seen) != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return seen
}

func TestRealClients(t *testing.T) {
	var picture bytes.Buffer
	_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2)))
	for _, protocol := range []string{"aisdk", "agui"} {
		t.Run(protocol, func(t *testing.T) {
			s := newShop(t,
				rt.Reply(rt.Think("Hm."), rt.Text("Let me\n\ndata: look."), rt.Call("look", `{"order":1}`)),
				rt.Reply(rt.Text("Lost words. "), rt.Call("look", `{"order":0}`), rt.Text("More of them."), rt.Cut()),
				rt.Reply(rt.Call("refund", `{"to":"/home/ann/purse"}`), rt.Call("erase", nil)),
				rt.Reply(rt.Call("locate", nil)),
				rt.Say("Refunded."),
				rt.Say("Certainly").Refuse("cyber", "Not that."),
			)
			seen := s.play(t, protocol, `[
				{"say": "Refund me.", "image": "`+base64.StdEncoding.EncodeToString(picture.Bytes())+`"},
				{"decide": [{"tool": "refund", "approved": true}, {"tool": "erase", "approved": false, "reason": "Keep it"}]},
				{"answer": {"tool": "locate", "text": "Oslo"}},
				{"say": "And more?"}]`)

			const opening = "user: Refund me.\nreasoning: Hm.\nassistant: Let me\n\ndata: look.\n" + `look({"order":1}) {"did":"look"}` + "\n" + `refund({"to":"/home/ann/purse"}) `
			for i, want := range [][]string{
				{opening + "asks\nerase({}) asks\nstatus: awaiting_approval"},
				{opening + `{"did":"refund"}` + "\nerase({}) ", map[string]string{"aisdk": "denied", "agui": "Keep it"}[protocol], "\nlocate({}) open\nstatus: awaiting_approval"},
				{"\nlocate({}) " + map[string]string{"aisdk": `"Oslo"`, "agui": "Oslo"}[protocol] + "\nassistant: Refunded.\nstatus: done"},
				{"assistant: Refunded.\nuser: And more?\nerror: ", "Not that."},
			} {
				for _, part := range want {
					if !strings.Contains(seen[i], part) {
						t.Errorf("after action %d the client has\n%s\n\nwhich lacks\n%s", i, seen[i], part)
					}
				}
			}
			requests := s.model.Requests()
			if s.refunds.Load() != 1 || !strings.Contains(requests[0].Field("messages.0"), "image/png") ||
				!strings.Contains(requests[3].Results[1].Text, "Keep it") || requests[4].Results[0].Text != "Oslo" {
				t.Errorf("%d refunds, and the model read %s", s.refunds.Load(), requests[4].Field("messages"))
			}
		})
	}
}

func (s *shop) post(t *testing.T, path, kind, body string) string {
	response, err := http.Post(s.url+path, kind, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.Status[:4] + string(text)
}

func TestRequestsThatAreRefused(t *testing.T) {
	s := newShop(t, rt.Reply(rt.Call("refund", nil).ID("toolu_1")))
	const ask = `{"id":"one","messages":[{"role":"user","parts":[{"type":"text","text":"Refund me."}]}]}`
	if got := s.post(t, "/aisdk", "text/plain", ask); !strings.HasPrefix(got, "400") {
		t.Errorf("a form got %s", got)
	}
	s.post(t, "/aisdk", "application/json", ask)
	for _, test := range [][3]string{
		{"/aisdk", `{"id":`, "400 reading the request"},
		{"/aisdk", `{"id":"one","messages":[]}`, "400 the request has neither"},
		{"/agui", ask, "400 the request has no id"},
		{"/aisdk", strings.Replace(ask, "one", "two", 1), "403 not your thread"},
		{"/aisdk", `{"id":"one","messages":[{"role":"user","parts":[{"type":"file","url":"https://example.com/a.png"}]}]}`, "400 an attachment must be"},
		{"/agui", `{"threadId":"one","resume":[{"interruptId":"toolu_2","status":"resolved","payload":{"approved":true}}]}`, "409 none of these calls"},
		{"/agui", `{"threadId":"one","messages":[{"role":"tool","toolCallId":"toolu_1","content":"Paid."}]}`, "409 call toolu_1 of refund waits for approval"},
	} {
		if got := s.post(t, test[0], "application/json", test[1]); !strings.HasPrefix(got, test[2]) {
			t.Errorf("%s: got %s, want %s", test[1], got, test[2])
		}
	}
	if s.refunds.Load() != 0 || len(s.model.Requests()) != 1 {
		t.Errorf("%d refunds and %d requests", s.refunds.Load(), len(s.model.Requests()))
	}
}
