package cluster

import (
	"fmt"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"google.golang.org/protobuf/proto"
)

func TestEachWorkerCountsOnceUntilItHasLongGone(t *testing.T) {
	rs, start := reports{byWorker: map[string]*report{}}, time.Now()
	for _, step := range []struct {
		worker string
		runs   float64
		after  time.Duration
		want   string
	}{
		{"a", 1, 0, "a=1 "}, {"b", 5, 0, "a=1 b=5 "}, {"a", 2, keepReport, "a=2 b=5 "}, {"a", 3, keepReport + 1, "a=3 "},
	} {
		data, _ := proto.Marshal(&dto.MetricFamily{Name: new("runs"), Type: dto.MetricType_COUNTER.Enum(), Metric: []*dto.Metric{{Counter: &dto.Counter{Value: &step.runs}}}})
		families, err := rs.update(&report{Worker: step.worker, Families: [][]byte{data}}, start.Add(step.after)).Gather()
		if err != nil || len(families) != 1 {
			t.Fatal(families, err)
		}
		got := ""
		for _, m := range families[0].Metric {
			got += fmt.Sprint(m.Label[0].GetValue(), "=", m.Counter.GetValue(), " ")
		}
		if got != step.want {
			t.Errorf("got %q, want %q", got, step.want)
		}
	}
}
