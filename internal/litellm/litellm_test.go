package litellm

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
)

const key = "sk-dummy-gateway-key"

const config = `
model_list:
  - {model_name: vllm, litellm_params: {model: hosted_vllm/standin, api_base: "%[1]s/v1"}}
  - {model_name: ollama, litellm_params: {model: ollama_chat/standin, api_base: "%[1]s"}, model_info: {supports_function_calling: true}}
  - {model_name: anthropic/claude-opus-5.5, litellm_params: {model: anthropic/claude-opus-5-5, api_base: "%[2]s", api_key: dummy}}
litellm_settings:
  drop_params: true
general_settings:
  master_key: ` + key

// startProxy returns the URL of a LiteLLM in front of two servers. It has none of this machine's settings.
// Any request of its own beyond loopback goes to a trap, and fails the test.
func startProxy(t *testing.T, vendor, claude string) string {
	program := os.Getenv("RECKON_TEST_LITELLM")
	if program == "" {
		t.Skip("RECKON_TEST_LITELLM is not set")
	}
	trap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("LiteLLM reached for %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(trap.Close)
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "config.yaml"), fmt.Appendf(nil, config, vendor, claude), 0o600); err != nil {
		t.Fatal(err)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()

	var log bytes.Buffer
	proxy := exec.CommandContext(t.Context(), program, "--config", "config.yaml", "--host", "127.0.0.1", "--port", fmt.Sprint(free.Addr().(*net.TCPAddr).Port))
	proxy.Dir, proxy.Stdout, proxy.Stderr, proxy.WaitDelay = dir, &log, &log, time.Second
	proxy.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "LITELLM_MODE=PRODUCTION", // which reads no .env file
		"OLLAMA_API_BASE=" + vendor, // where it looks models up, whatever their api_base
		"HTTP_PROXY=" + trap.URL, "HTTPS_PROXY=" + trap.URL, "NO_PROXY=127.0.0.1", "AIOHTTP_TRUST_ENV=True",
	}
	for _, bundled := range []string{"MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"} {
		proxy.Env = append(proxy.Env, "LITELLM_LOCAL_"+bundled+"=True")
	}
	if err := proxy.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = proxy.Wait() // it is killed when the test ends
	}()
	t.Cleanup(func() {
		<-exited
		if t.Failed() {
			t.Logf("LiteLLM printed:\n%s", log.Bytes()[max(0, log.Len()-6000):])
		}
	})
	for limit := time.After(5 * time.Minute); ; {
		if conn, err := net.Dial("tcp", free.Addr().String()); err == nil {
			conn.Close()
			return "http://" + free.Addr().String()
		}
		select {
		case <-exited:
			t.Fatal("LiteLLM has exited")
		case <-limit:
			t.Fatal("LiteLLM has not started")
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// otherVendor is a model behind OpenAI's API and Ollama's. It calls price for two
// symbols, and then repeats the results. If the question says so, its stream breaks off in a call.
func otherVendor(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var results []string
	for _, result := range gjson.GetBytes(body, `messages.#(role=="tool")#.content`).Array() {
		results = append(results, result.String())
	}
	answer, _ := json.Marshal(strings.Join(results, " and "))
	chunk := func(delta, finish string) {
		fmt.Fprintf(w, `data: {"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":"standin","choices":[{"index":0,"delta":%s,"finish_reason":%s}]}`+"\n\n", delta, finish)
	}
	call := func(index int, pieces ...string) {
		chunk(fmt.Sprintf(`{"tool_calls":[{"index":%d,"id":"call_%[1]d","type":"function","function":{"name":"price","arguments":""}}]}`, index), "null")
		for _, piece := range pieces {
			chunk(fmt.Sprintf(`{"tool_calls":[{"index":%d,"function":{"arguments":%q}}]}`, index, piece), "null")
		}
	}
	switch r.URL.Path {
	case "/v1/chat/completions":
		w.Header().Set("Content-Type", "text/event-stream")
		chunk(`{"role":"assistant","reasoning_content":"Let me see."}`, "null")
		switch {
		case results != nil:
			chunk(`{"content":`+string(answer)+`}`, "null")
			chunk(`{}`, `"stop"`)
		case bytes.Contains(body, []byte("Break off")):
			call(0, `{"symbol":"NV`)
			return
		default:
			chunk(`{"content":"I will look."}`, "null")
			call(0, `{"symbol"`, `:"NVDA"}`)
			call(1, `{"symbol":"AMD"}`)
			chunk(`{}`, `"tool_calls"`)
		}
		fmt.Fprint(w, `data: {"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":"standin","choices":[],`+
			`"usage":{"prompt_tokens":100,"completion_tokens":20,"total_tokens":120}}`+"\n\ndata: [DONE]\n\n")
	case "/api/chat":
		messages := []string{`"content":` + string(answer)}
		if results == nil {
			const call = `"content":"","tool_calls":[{"function":{"index":%d,"name":"price","arguments":{"symbol":%q}}}]`
			messages = []string{fmt.Sprintf(call, 0, "NVDA"), fmt.Sprintf(call, 1, "AMD")}
		}
		for _, message := range messages {
			fmt.Fprintln(w, `{"model":"standin","message":{"role":"assistant",`+message+`},"done":false}`)
		}
		fmt.Fprintln(w, `{"model":"standin","message":{"role":"assistant","content":""},"done":true,"done_reason":"stop","prompt_eval_count":100,"eval_count":20}`)
	case "/api/show":
		fmt.Fprint(w, `{"template":"{{ .Tools }}","capabilities":["completion","tools"],"model_info":{}}`)
	default:
		http.NotFound(w, r)
	}
}

func TestToolLoopsThroughLiteLLM(t *testing.T) {
	vendor := httptest.NewServer(http.HandlerFunc(otherVendor))
	defer vendor.Close()
	claude := reckontest.Config{AllowRefusals: true}.Start(t, reckontest.Rounds(
		reckontest.Reply(reckontest.Think("Look."), reckontest.Call("price", `{"symbol":"INTC"}`)), // which fails, so the effort rises
		reckontest.Reply(reckontest.Think("Again."), reckontest.Call("price", `{"symbol":"NVDA"}`), reckontest.Call("price", `{"symbol":"AMD"}`)),
		reckontest.Say("181 and 214")))
	url := startProxy(t, vendor.URL, claude.URL)

	run := func(t *testing.T, model, question string) (*reckon.Result, []string) {
		var mu sync.Mutex
		var asked []string
		type quote struct {
			Symbol string `json:"symbol"`
		}
		price := reckon.NewTool("price", "Latest price of a stock.", func(_ context.Context, in quote) (int, error) {
			mu.Lock()
			defer mu.Unlock()
			if price, known := map[string]int{"NVDA": 181, "AMD": 214}[in.Symbol]; known {
				asked = append(asked, in.Symbol)
				return price, nil
			}
			return 0, fmt.Errorf("there is no %s", in.Symbol)
		})
		agent, err := reckon.New(reckon.Config{BaseURL: url, APIKey: key, Model: model, System: "Be brief.", Tools: []reckon.Tool{price}, Retries: -1})
		if err != nil {
			t.Fatal(err)
		}
		result, _ := agent.Run(t.Context(), question) // the result has the error
		slices.Sort(asked)
		return result, asked
	}
	for _, model := range []string{"vllm", "ollama", "anthropic/claude-opus-5.5"} {
		t.Run(model, func(t *testing.T) {
			result, asked := run(t, model, "What do NVDA and AMD cost?")
			if result.Answer != "181 and 214" || !slices.Equal(asked, []string{"AMD", "NVDA"}) {
				t.Fatalf("after calls for %v, got %+v", asked, result)
			}
			if strings.Contains(model, "claude") {
				// LiteLLM adds a beta of its own to a change of effort. The stand-in does not know it, and the run goes on without.
				for _, r := range claude.Requests() {
					if r.Refusal != "" && !strings.Contains(r.Refusal, "per-turn-control") {
						t.Errorf("the API would refuse a request: %s", r.Refusal)
					}
				}
				if result.CostUSD == nil || math.Abs(*result.CostUSD-claude.Cost()) > 1e-9 {
					t.Errorf("$%f was billed, and the result is %+v", claude.Cost(), result)
				}
			} else if result.Usage.Prompt() != 200 || result.Usage.Output != 40 || result.CostEstimated {
				t.Errorf("the usage is %+v", result.Usage)
			}
		})
	}
	t.Run("a call that is cut off", func(t *testing.T) {
		result, asked := run(t, "vllm", "Break off in your call.")
		if len(asked) > 0 || !strings.Contains(result.Answer, "not run") && result.Status != reckon.Failed {
			t.Errorf("after calls for %v, got %+v", asked, result)
		}
	})
}
