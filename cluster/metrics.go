package cluster

import (
	"context"
	"fmt"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"google.golang.org/protobuf/proto"
)

const (
	// reportEvery is how often a worker tells the servers its metrics.
	reportEvery = 5 * time.Second
	// keepReport lets Prometheus see the last report of a worker that has gone.
	keepReport = 2 * time.Minute
)

// A report has a worker's metrics since its start, so the next makes up for one that is lost.
type report struct {
	Worker   string   `json:"worker"`
	Families [][]byte `json:"families"` // as protobuf

	received time.Time
}

// reportMetrics sends reports until stop is called, and then a last one.
func (c *Cluster) reportMetrics(from prometheus.Gatherer) (stop func()) {
	host, _ := os.Hostname() // the process id alone will do
	worker := fmt.Sprint(os.Getpid(), "@", host)
	open, cancel := context.WithCancel(context.Background())
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for more := true; more; {
			more = sleep(open, reportEvery)
			r := &report{Worker: worker}
			families, _ := from.Gather() // it gives what it can
			for _, family := range families {
				if data, err := proto.Marshal(family); err == nil {
					r.Families = append(r.Families, data)
				}
			}
			ctx, done := context.WithTimeout(context.Background(), beat)
			_ = c.send(ctx, broadcast{Report: r})
			done()
		}
	})
	return func() { cancel(); reporting.Wait() }
}

// Gather implements [prometheus.Gatherer].
func (r *report) Gather() ([]*dto.MetricFamily, error) {
	families := make([]*dto.MetricFamily, len(r.Families))
	for i, data := range r.Families {
		families[i] = new(dto.MetricFamily)
		if err := proto.Unmarshal(data, families[i]); err != nil {
			return nil, err
		}
		for _, m := range families[i].Metric {
			m.Label = append(m.Label, &dto.LabelPair{Name: new("worker"), Value: &r.Worker})
		}
	}
	return families, nil
}

// reports are the latest of each worker.
type reports struct {
	mu       sync.Mutex
	byWorker map[string]*report
}

// update adds a report, if there is one, and returns those that are still to be shown.
func (rs *reports) update(r *report, now time.Time) (all prometheus.Gatherers) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r != nil {
		r.received, rs.byWorker[r.Worker] = now, r
	}
	maps.DeleteFunc(rs.byWorker, func(_ string, r *report) bool { return now.Sub(r.received) > keepReport })
	for _, r := range rs.byWorker {
		all = append(all, r)
	}
	return all
}

// Gather returns the metrics that [Cluster.Listen] has had of all workers, each
// with the label worker. It makes a Cluster a server's [server.Config.Metrics].
func (c *Cluster) Gather() ([]*dto.MetricFamily, error) {
	return c.reports.update(nil, time.Now()).Gather()
}
