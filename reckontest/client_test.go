package reckontest

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

func today() time.Time { return time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC) }

// lax lets a test look at refusals, and counts four bytes to a token.
var lax = Config{AllowRefusals: true, Now: today, BytesPerToken: 4}

const priceTool = `{"name":"price","input_schema":{"type":"object"}}`

// A chat is a bare client that keeps a request's body as JSON.
type chat struct {
	t      testing.TB
	srv    *Server
	body   string
	header http.Header
}

func newChat(t testing.TB, srv *Server) *chat {
	return &chat{t, srv, `{"model":"claude-opus-5-5","max_tokens":4000,"tools":[` + priceTool + `],"messages":[{"role":"user","content":"How much?"}]}`,
		http.Header{"Anthropic-Version": {"2026-10-21"}}}
}

// with returns a copy with changes, given as paths and their JSON. Empty JSON
// deletes, and a path with a capital is a header.
func (c *chat) with(changes ...string) *chat {
	d := &chat{c.t, c.srv, c.body, c.header.Clone()}
	for i := 0; i < len(changes); i += 2 {
		var err error
		switch path, value := changes[i], changes[i+1]; {
		case path[0] <= 'Z':
			d.header.Set(path, value)
		case value == "":
			d.body, err = sjson.Delete(d.body, path)
		default:
			d.body, err = sjson.SetRaw(d.body, path, value)
		}
		if err != nil {
			c.t.Fatal(err)
		}
	}
	return d
}

func (c *chat) add(role, content string) {
	*c = *c.with("messages.-1", fmt.Sprintf(`{"role":%q,"content":%s}`, role, content))
}

func (c *chat) open(method, path string) (*http.Response, error) {
	request, err := http.NewRequest(method, c.srv.URL+path, strings.NewReader(c.body))
	if err != nil {
		return nil, err
	}
	request.Header = c.header
	return c.srv.Client().Do(request)
}

func (c *chat) fetch(method, path string) (int, string, error) {
	response, err := c.open(method, path)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response.StatusCode, string(body), err
}

func (c *chat) post() (int, string, error) { return c.fetch(http.MethodPost, "/v1/messages") }

// ok sends the request, which must succeed, and returns the response's body.
func (c *chat) ok() gjson.Result {
	c.t.Helper()
	status, body, err := c.post()
	if status != http.StatusOK || err != nil {
		c.t.Fatalf("got %d %s, %v", status, body, err)
	}
	return gjson.Result{Type: gjson.JSON, Raw: body}
}

// refused sends the request, whose error must hold the fragment.
func (c *chat) refused(fragment string) {
	c.t.Helper()
	status, body, _ := c.post()
	if got := fmt.Sprint(status, " ", gjson.Get(body, "error.message"), " ", gjson.Get(body, "error.details")); status < 400 || !strings.Contains(got, fragment) {
		c.t.Errorf("got %s, want an error with %q", got, fragment)
	}
}

// round sends the request, and appends the reply and a result for each call.
func (c *chat) round() gjson.Result {
	c.t.Helper()
	reply := c.ok()
	c.add("assistant", reply.Get("content").Raw)
	var results []string
	for _, id := range reply.Get(`content.#(type=="tool_use")#.id`).Array() {
		results = append(results, `{"type":"tool_result","tool_use_id":`+id.Raw+`,"content":"181"}`)
	}
	if len(results) > 0 {
		c.add("user", "["+strings.Join(results, ",")+"]")
	}
	return reply
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}
