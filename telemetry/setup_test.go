package telemetry_test

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	metrics "go.opentelemetry.io/proto/otlp/metrics/v1"
	traces "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/reckon/reckon/telemetry"
)

// setEnv makes these the only settings of OpenTelemetry.
func setEnv(t *testing.T, settings ...string) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

// collect does some work with a loopback collector, and returns what reached it.
func collect(t *testing.T, settings ...string) (*traces.TracesData, *metrics.MetricsData) {
	var mu sync.Mutex
	spans, measures := &traces.TracesData{}, &metrics.MetricsData{}
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		into := map[string]proto.Message{"/v1/traces": spans, "/v1/metrics": measures}[r.URL.Path]
		if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(body, into); err != nil || r.Header.Get("X-Team") != "sales" {
			t.Errorf("%s: %v, with the headers %v", r.URL, err, r.Header)
		}
	}))
	defer collector.Close()
	setEnv(t, append(settings, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_EXPORTER_OTLP_HEADERS=X-Team=sales")...)
	exporter, err := telemetry.Setup(t.Context(), telemetry.Options{Version: "1.2.3"})
	if err != nil {
		t.Fatal(err)
	}
	work(t, exporter.Observe)
	if err := exporter.Shutdown(t.Context()); err != nil {
		t.Error(err)
	}
	return spans, measures
}

func TestExportToACollector(t *testing.T) {
	const trace = "0af7651916cd43dd8448eb211c80319c"
	spans, measures := collect(t, "OTEL_SERVICE_NAME=analyst", "TRACEPARENT=00-"+trace+"-b7ad6b7169203331-01")
	count := 0
	for _, batch := range spans.ResourceSpans {
		for _, span := range batch.ScopeSpans[0].Spans {
			if count++; hex.EncodeToString(span.TraceId) != trace {
				t.Errorf("%s is in the trace %x", span.Name, span.TraceId)
			}
		}
	}
	all := spans.String() + measures.String()
	for _, want := range []string{`"analyst"`, `"1.2.3"`, "invoke_agent reckon", "gen_ai.client.inference.usage.input_tokens"} {
		if !strings.Contains(all, want) {
			t.Errorf("the collector did not get %s", want)
		}
	}
	if count != 6 || strings.Contains(all, private) {
		t.Errorf("the collector got %d spans: %s", count, all)
	}

	spans, measures = collect(t, "OTEL_METRICS_EXPORTER=none", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true")
	if !strings.Contains(spans.String(), private) || len(measures.ResourceMetrics) > 0 {
		t.Errorf("got %s and %s", spans, measures)
	}
}

func TestSetupDoesNothingUnlessAsked(t *testing.T) {
	for _, settings := range [][]string{nil, {"OTEL_SERVICE_NAME=a"}, {"OTEL_SDK_DISABLED=true", "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1"}} {
		setEnv(t, settings...)
		exporter, err := telemetry.Setup(t.Context(), telemetry.Options{})
		if err != nil || exporter.Observe != nil || exporter.Metrics != nil || exporter.Shutdown(t.Context()) != nil {
			t.Errorf("%q: got %+v, %v", settings, exporter, err)
		}
	}
}

func TestSettingsThatCannotWorkAreNamed(t *testing.T) {
	for want, settings := range map[string][]string{
		"http/protobuf": {"OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1"},
		"otlp or none":  {"OTEL_TRACES_EXPORTER=zipkin"},
		"must be a URL": {"OTEL_EXPORTER_OTLP_ENDPOINT=http.invalid:1"},
	} {
		t.Run(want, func(t *testing.T) {
			setEnv(t, settings...)
			if _, err := telemetry.Setup(t.Context(), telemetry.Options{}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

// A backend keeps one total for each resource, so two workers must not look alike.
func TestEachProcessIsAnInstanceOfItsOwn(t *testing.T) {
	setEnv(t)
	seen := map[string]bool{}
	for range 2 {
		exporter, err := telemetry.Setup(t.Context(), telemetry.Options{Scrape: true})
		if err != nil {
			t.Fatal(err)
		}
		families, _ := exporter.Metrics.Gather() // so far, only the resource
		seen[fmt.Sprint(families)] = true
	}
	if len(seen) != 2 {
		t.Errorf("both are %v", seen)
	}
}

func TestScrape(t *testing.T) {
	setEnv(t)
	exporter, err := telemetry.Setup(t.Context(), telemetry.Options{Scrape: true})
	if err != nil {
		t.Fatal(err)
	}
	work(t, exporter.Observe)
	page := httptest.NewRecorder()
	promhttp.HandlerFor(exporter.Metrics, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, want := range []string{
		`gen_ai_execute_tool_duration_seconds_count{gen_ai_operation_name="execute_tool",gen_ai_tool_name="look"} 1`,
		"gen_ai_client_inference_usage_input_tokens_total{", "reckon_cost_total{", `reckon_status="done"`,
	} {
		if !strings.Contains(page.Body.String(), want) {
			t.Fatalf("the page lacks %s:\n%s", want, page.Body)
		}
	}
	if err := exporter.Shutdown(t.Context()); err != nil {
		t.Error(err)
	}
}
