package bill

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	rt "github.com/reckon/reckon/reckontest"
)

// A message is an HTTP request of the Python driver, or the response to it.
type message struct {
	ID      int
	Method  string `json:",omitempty"`
	Path    string `json:",omitempty"`
	Status  int    `json:",omitempty"`
	Headers map[string]string
	Body    string
}

// withPydanticAI runs driver.py in step with the stand-in's clock. Whenever the
// driver's event loop is idle it hands over its new requests, and says when its
// next timer is due. Time then passes until that, or until a response is complete.
func withPydanticAI(t *testing.T, srv *rt.Server, j *job, m mode) (finished int) {
	if *python == "" {
		t.Skip("no -python")
	}
	cmd := exec.Command(*python, "driver.py")
	cmd.Env, cmd.Stderr = []string{"PYDANTIC_AI_NO_BANNER=1", "PYDANTIC_AI_NO_VERSION_CHECK=1", "HOME=" + t.TempDir()}, os.Stderr
	check := func(err error) {
		if err != nil {
			t.Fatalf("driver.py: %v", err)
		}
	}
	stdin, err := cmd.StdinPipe()
	check(err)
	stdout, err := cmd.StdoutPipe()
	check(err)
	check(cmd.Start())
	defer func() { stdin.Close(); check(cmd.Wait()) }()
	to, from := json.NewEncoder(stdin), json.NewDecoder(stdout)
	check(to.Encode(map[string]any{"Job": j, "Mode": m, "URL": srv.URL}))

	began, responses := time.Now(), make(chan message, j.Runs+100)
	for {
		var idle struct {
			Requests []message
			Wait     float64 // seconds
			Finished *int
		}
		check(from.Decode(&idle))
		if idle.Finished != nil {
			return *idle.Finished
		}
		for _, request := range idle.Requests {
			go func() { responses <- forward(t, srv, request) }()
		}
		ready := []message{}
		select {
		case response := <-responses:
			ready = append(ready, response)
		case <-time.After(time.Duration(idle.Wait*float64(time.Second)) + time.Microsecond):
		}
		for synctest.Wait(); len(responses) > 0; {
			ready = append(ready, <-responses)
		}
		check(to.Encode(map[string]any{"Now": time.Since(began).Seconds(), "Responses": ready}))
	}
}

func forward(t *testing.T, srv *rt.Server, m message) message {
	answer := message{ID: m.ID, Status: http.StatusBadGateway, Headers: map[string]string{}}
	req, err := http.NewRequestWithContext(t.Context(), m.Method, srv.URL+m.Path, strings.NewReader(m.Body))
	if err != nil {
		t.Error(err)
		return answer
	}
	for name, value := range m.Headers {
		req.Header.Set(name, value)
	}
	resp, err := srv.Client().Do(req)
	if err != nil {
		t.Error(err)
		return answer
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Error(err)
	}
	for name := range resp.Header {
		answer.Headers[name] = resp.Header.Get(name)
	}
	answer.Status, answer.Body = resp.StatusCode, string(body)
	return answer
}
