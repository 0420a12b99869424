package audit

import (
	"maps"
	"slices"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/record"
)

func (r *Report) openSubagent(n *record.Subagent) {
	if c := r.calls[n.Call]; c != nil {
		c.Subagent, c.Subagents = n.ID, c.Subagents+1
		if !slices.Contains(r.open, c) {
			r.open = append(r.open, c)
		}
	}
}

// followSubagents shows how far those that are at work have got.
func (r *Report) followSubagents() {
	for _, c := range r.open {
		c.Report, _ = r.subagent(c.Subagent, maps.Clone(r.visited)) // it may have no record yet
	}
}

// closeSubagent gives a call the last word on its subagent, which has ended or been cut off.
func (r *Report) closeSubagent(c *Call) {
	r.open = slices.DeleteFunc(r.open, func(open *Call) bool { return open == c })
	report, err := r.subagent(c.Subagent, r.visited)
	if err != nil {
		c.Report, c.Notes = nil, append(c.Notes, "The subagent's record cannot be read: "+err.Error())
	}
	if report == nil {
		return
	}
	report.interrupt()
	c.Report = report
	for _, run := range report.Runs {
		r.run.products = append(r.run.products, run.products...)
	}
}

func (r *Report) closeSubagents() {
	for len(r.open) > 0 {
		r.closeSubagent(r.open[0])
	}
}

// interrupt says that nothing drives the conversation, if it has not ended.
func (r *Report) interrupt() {
	if r.Status == reckon.Running {
		r.Status = reckon.Interrupted
		r.closeSubagents()
	}
}

// subagent returns the report of a conversation, or nil if it is not to be shown.
func (r *Report) subagent(id string, visited map[string]bool) (*Report, error) {
	if id == "" || r.opts.Subagent == nil || visited[id] {
		return nil, nil
	}
	entries, err := r.opts.Subagent(id)
	if err != nil {
		return nil, err
	}
	return newReport(id, entries, r.opts, visited), nil
}
