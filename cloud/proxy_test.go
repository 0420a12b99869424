package cloud_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/reckon/reckon/reckontest"
)

const (
	awsKey    = "AKIDDUMMYDUMMYDUMMY1"
	awsSecret = "dummy/secret+0123456789abcdefghijklmnopq"
	token     = "dummy-token-4b8e1f0a7c3d"
)

// A translator turns a platform's request into the Claude API's, or says why the platform would refuse it.
type translator func(r *http.Request, body []byte) (native []byte, refusal error)

// proxy puts a translator in front of the stand-in, and returns its URL.
func proxy(t *testing.T, model *reckontest.Server, translate translator) string {
	srv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		aws := strings.HasPrefix(r.URL.Path, "/model/")
		body, err := translate(r, body)
		if err != nil {
			t.Errorf("%s: %v", r.RequestURI, err)
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		r.Body, r.ContentLength, r.URL.RawPath = io.NopCloser(bytes.NewReader(body)), int64(len(body)), ""
		if !aws {
			model.ServeHTTP(w, r)
			return
		}
		native := httptest.NewRecorder()
		model.ServeHTTP(native, r)
		writeEventStream(w, native)
	}))
	t.Cleanup(srv.Close)
	return srv.URL
}

// check returns an error for the first rule that is broken.
func check(rules map[string]bool) error {
	for rule, kept := range rules {
		if !kept {
			return fmt.Errorf("broke the rule: %s", rule)
		}
	}
	return nil
}

func edit(body []byte, set map[string]any, remove ...string) []byte {
	for path, value := range set {
		body, _ = sjson.SetBytes(body, path, value)
	}
	for _, path := range remove {
		body, _ = sjson.DeleteBytes(body, path)
	}
	return body
}

func has(body []byte, path string) bool { return gjson.GetBytes(body, path).Exists() }

// bedrock serves one model, which takes one version of the API.
func bedrock(id, plain, version string) translator {
	return func(r *http.Request, body []byte) ([]byte, error) {
		err := check(map[string]bool{
			"the model is in the path":        r.URL.Path == "/model/"+id+"/invoke-with-response-stream" && strings.Count(r.RequestURI, "/") == 3,
			"the version is " + version:       gjson.GetBytes(body, "anthropic_version").Str == version,
			"no field that Bedrock lacks":     !has(body, "model") && !has(body, "stream") && !has(body, "cache_control") && !has(body, "compaction"),
			"no header of the Claude API":     r.Header.Get("anthropic-version")+r.Header.Get("anthropic-beta")+r.Header.Get("x-api-key") == "",
			"a valid signature or an API key": signed(r, body) || r.Header.Get("Authorization") == "Bearer "+token,
		})
		r.URL.Path = "/v1/messages"
		r.Header.Set("anthropic-version", strings.Replace(version, "bedrock-2023-05-31", "2023-06-01", 1))
		for _, beta := range gjson.GetBytes(body, "anthropic_beta").Array() {
			r.Header.Add("anthropic-beta", beta.Str)
		}
		return edit(body, map[string]any{"model": plain, "stream": true}, "anthropic_version", "anthropic_beta"), err
	}
}

var authorization = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=` + awsKey + `/(\d{8}/eu-west-1/bedrock/aws4_request), SignedHeaders=(\S+), Signature=(\w+)$`)

// signed checks Signature Version 4 from the bytes that arrived, without the signer's code.
func signed(r *http.Request, body []byte) bool {
	m := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if m == nil {
		return false
	}
	scope, names, signature := m[1], m[2], m[3]
	r.Header.Set("Host", r.Host)
	var headers strings.Builder
	for name := range strings.SplitSeq(names, ";") {
		fmt.Fprintf(&headers, "%s:%s\n", name, strings.Join(r.Header.Values(name), ","))
	}
	path := strings.NewReplacer("%", "%25", ":", "%3A").Replace(r.RequestURI)
	canonical := fmt.Sprintf("POST\n%s\n\n%s\n%s\n%x", path, &headers, names, sha256.Sum256(body))
	text := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", r.Header.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(canonical)))
	key := []byte("AWS4" + awsSecret)
	for _, part := range append(strings.Split(scope, "/"), text) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return fmt.Sprintf("%x", key) == signature
}

// writeEventStream sends a reply in AWS's framing.
func writeEventStream(w http.ResponseWriter, native *httptest.ResponseRecorder) {
	if native.Code != http.StatusOK {
		w.WriteHeader(native.Code)
		fmt.Fprintf(w, `{"message":%s}`, gjson.GetBytes(native.Body.Bytes(), "error.message").Raw)
		return
	}
	w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
	for line := range bytes.Lines(native.Body.Bytes()) {
		data, ok := bytes.CutPrefix(bytes.TrimSpace(line), []byte("data: "))
		if !ok {
			continue
		}
		var frame eventstream.Message
		kind, name := "event", "chunk"
		frame.Payload, _ = json.Marshal(map[string][]byte{"bytes": data})
		if has(data, "error") {
			kind, name, frame.Payload = "exception", "throttlingException", []byte(`{"message":"Too many requests."}`)
		}
		frame.Headers.Set(":message-type", eventstream.StringValue(kind))
		frame.Headers.Set(":"+kind+"-type", eventstream.StringValue(name))
		_ = eventstream.NewEncoder().Encode(w, frame)
	}
}

func vertex(id, plain string) translator {
	return func(r *http.Request, body []byte) ([]byte, error) {
		method := strings.TrimPrefix(r.URL.Path, "/v1/projects/acme/locations/us-east5/publishers/anthropic/models/")
		counts := method == "count-tokens:rawPredict"
		wanted := map[bool]string{false: ":rawPredict", true: ":streamRawPredict"}[gjson.GetBytes(body, "stream").Bool()]
		err := check(map[string]bool{
			"a message has its model in the path alone": counts || method == id+wanted && !has(body, "model") && has(body, "stream"),
			"a count has its model in the body":         !counts || gjson.GetBytes(body, "model").Str == id,
			"the version is in the body alone":          has(body, "anthropic_version") && r.Header.Get("anthropic-version") == "",
			"a token and no key":                        r.Header.Get("Authorization") == "Bearer "+token && r.Header.Get("x-api-key") == "",
		})
		r.URL.Path = "/v1/messages"
		if counts {
			r.URL.Path += "/count_tokens"
		}
		r.Header.Set("anthropic-version", gjson.GetBytes(body, "anthropic_version").Str)
		return edit(body, map[string]any{"model": plain}, "anthropic_version"), err
	}
}

func foundry(key, authorization string) translator {
	return func(r *http.Request, body []byte) ([]byte, error) {
		var under bool
		r.URL.Path, under = strings.CutPrefix(r.URL.Path, "/anthropic")
		return body, check(map[string]bool{
			"the API is under /anthropic": under,
			"its own credential alone":    r.Header.Get("x-api-key") == key && r.Header.Get("Authorization") == authorization,
		})
	}
}
