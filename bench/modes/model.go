package main

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/reckon/reckon/reckontest"
)

const bytesPerToken = 3

// A latency is how long the simulated model takes.
type latency struct{ request, token time.Duration }

// A model plays one task in one mode. It learns the answer only from the
// results that requests bring it.
type model struct {
	task
	mode    mode
	latency latency
	results []string
}

func (m *model) turn(r *reckontest.Request) reckontest.Turn {
	for _, result := range r.Results {
		if result.IsError {
			return reckontest.Fail(http.StatusBadRequest, result.Text)
		}
		text, _, _ := strings.Cut(result.Text, "\n[This is Python") // a remark on missing packages
		m.results = append(m.results, text)
	}
	first, coding := len(m.results) == 0, m.mode != direct && m.script != ""
	if coding && m.mode == local {
		if first {
			return m.call("run_python_code", map[string]string{"code": m.script})
		}
		return m.answer(strings.TrimSpace(m.results[0]))
	}

	inputs, answer, err := m.next(m.results)
	switch {
	case err != nil:
		return reckontest.Fail(http.StatusBadRequest, err.Error())
	case len(inputs) == 0 && coding:
		return m.answer(answer, reckontest.CodeResult(answer+"\n"))
	case len(inputs) == 0:
		return m.answer(answer)
	case !coding:
		return m.call(m.tool.Name, inputs...)
	}
	var parts []reckontest.Part
	written := ""
	if first {
		parts, written = append(parts, reckontest.Code(m.script)), m.script
	}
	for _, input := range inputs {
		parts = append(parts, reckontest.CodeCall(m.tool.Name, input))
	}
	return m.reply(written, parts)
}

func (m *model) call(tool string, inputs ...any) reckontest.Turn {
	var parts []reckontest.Part
	var written strings.Builder
	for _, input := range inputs {
		text, _ := json.Marshal(input) // the tasks' inputs are plain data
		parts = append(parts, reckontest.Call(tool, text))
		written.WriteString(tool + string(text))
	}
	return m.reply(written.String(), parts)
}

func (m *model) answer(answer string, before ...reckontest.Part) reckontest.Turn {
	return m.reply(answer, append(before, reckontest.Text(answer)))
}

// reply sends the parts once the model has had the time to write its share of them.
func (m *model) reply(written string, parts []reckontest.Part) reckontest.Turn {
	wait := m.latency.request + m.latency.token*time.Duration(len(written)/bytesPerToken)
	return reckontest.Reply(parts...).Before(reckontest.Sleep(wait))
}
