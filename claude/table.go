package claude

import (
	"strings"
	"time"
)

// DefaultModel is the model of an agent that names none.
const DefaultModel = "claude-opus-5-5"

// TableDate is the day on which the built-in abilities and prices were read.
const TableDate = "2027-01-02"

var (
	onlyAdaptive  = []Mode{Adaptive}
	adaptiveOrOff = []Mode{Adaptive, Disabled}
	everyMode     = []Mode{Adaptive, Enabled, Disabled}
	onlyBudget    = []Mode{Enabled, Disabled}

	allEfforts = []Effort{Low, Medium, High, XHigh, Max}
	noXHigh    = []Effort{Low, Medium, High, Max}

	opusPrice   = &Price{5, 25, 6.25, 10, 0.50}
	sonnetPrice = &Price{3, 15, 3.75, 6, 0.30}

	fable52 = current("fable", "5-2", High, &Price{8, 40, 10, 16, 0.20})
	fable51 = current("fable", "5-1", High, &Price{10, 50, 12.50, 20, 0.25})
	fable5  = current("fable", "5", High, &Price{10, 50, 12.50, 20, 1}).with(func(m *Model) {
		m.ForcedTools, m.BindsThinking, m.MessageEffort = true, false, false
	})
)

// Where a fact is unconfirmed the row takes the safe side: no per-message
// effort on the 5.6 models, and no system messages on Sonnet 5.
var table = []Model{
	fable52, fable52.mythos(), fable51, fable51.mythos(), fable5, fable5.mythos(),

	current("opus", "5-6", Medium, &Price{4, 20, 5, 8, 0.20}).with(func(m *Model) { m.MessageEffort = false }),
	current("opus", "5-5", Medium, &Price{4, 20, 5, 8, 0.20}),
	current("opus", "5", High, opusPrice).with(func(m *Model) {
		m.Modes, m.ForcedTools, m.BindsThinking = adaptiveOrOff, true, false
	}),
	adaptive("opus", "4-8", 1024, opusPrice).with(func(m *Model) { m.SystemMessages = true }),
	adaptive("opus", "4-7", 2048, opusPrice),
	adaptive("opus", "4-6", 4096, opusPrice).with(func(m *Model) {
		m.Modes, m.Efforts, m.HidesThinking = everyMode, noXHigh, false
	}),
	budgeted("opus", "4-5", 4096, opusPrice).with(func(m *Model) {
		m.Efforts, m.DefaultEffort = []Effort{Low, Medium, High}, High
		m.Interleaves, m.HostedCode, m.Retires = true, true, day(2027, 1, 22)
	}),

	current("sonnet", "5-6", Medium, &Price{2, 10, 2.50, 4, 0.10}).with(func(m *Model) { m.MessageEffort = false }),
	current("sonnet", "5-5", High, &Price{2, 10, 2.50, 4, 0.10}).with(func(m *Model) {
		m.Modes = []Mode{Adaptive, BetweenTools}
	}),
	adaptive("sonnet", "5", 1024, &Price{2, 10, 2.50, 4, 0.20}).with(func(m *Model) { m.ThinksByDefault = true }),
	adaptive("sonnet", "4-6", 1024, sonnetPrice).with(func(m *Model) {
		m.Modes, m.Efforts, m.HidesThinking, m.Interleaves = everyMode, noXHigh, false, true
	}),
	budgeted("sonnet", "4-5", 1024, sonnetPrice).with(func(m *Model) { m.Interleaves, m.Retires = true, day(2026, 11, 30) }),
	budgeted("sonnet", "4-20250514", 1024, sonnetPrice).with(func(m *Model) { m.Interleaves, m.Retires = true, day(2026, 6, 15) }),

	current("haiku", "5-5", Medium, &Price{0.10, 0.50, 0.125, 0.20, 0.01}).with(func(m *Model) {
		m.Modes, m.ForcedTools = adaptiveOrOff, true
		m.LongAbove, m.LongPrice = 100_000, &Price{0.50, 2.50, 0.625, 1, 0.05}
	}),
	budgeted("haiku", "4-5", 4096, &Price{1, 5, 1.25, 2, 0.10}),
}

// budgeted is a model that thinks within a token budget.
func budgeted(line, version string, minCache int, price *Price) Model {
	return Model{
		ID: "claude-" + line + "-" + version, Line: line, Modes: onlyBudget,
		ForcedTools: true, Prefill: true,
		Context: 200_000, MaxOutput: 64_000, MinCache: minCache, Price: price,
	}
}

// adaptive is a model that is guided by effort and need not think.
func adaptive(line, version string, minCache int, price *Price) Model {
	return Model{
		ID: "claude-" + line + "-" + version, Line: line, Modes: adaptiveOrOff,
		Efforts: allEfforts, DefaultEffort: High, HidesThinking: true,
		ForcedTools: true, HostedCode: true, Compaction: true,
		Context: 1_000_000, MaxOutput: 128_000, MinCache: minCache, Price: price,
	}
}

// current is a model that always thinks and binds its thinking to the prefix.
func current(line, version string, effort Effort, price *Price) Model {
	return adaptive(line, version, 512, price).with(func(m *Model) {
		m.Modes, m.ThinksByDefault, m.DefaultEffort = onlyAdaptive, true, effort
		m.ForcedTools, m.BindsThinking, m.SystemMessages, m.MessageEffort = false, true, true, true
	})
}

// mythos is the twin of a Fable model that is offered by invitation.
func (m Model) mythos() Model {
	m.ID = strings.Replace(m.ID, "fable", "mythos", 1)
	return m
}

func (m Model) with(change func(*Model)) Model {
	change(&m)
	return m
}

func day(year int, month time.Month, d int) time.Time {
	return time.Date(year, month, d, 0, 0, 0, 0, time.UTC)
}
