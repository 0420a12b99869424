package audit

import (
	"strings"
	"unicode/utf8"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/record"
)

// Thinking says where in a run the model thought, and how much.
type Thinking struct {
	Log             []Thought `json:"log"`
	BeforeFirstCall Tally     `json:"before_first_call"`
	AfterResults    Tally     `json:"after_results"`
	BeforeAnswer    Tally     `json:"before_answer"`
	// OtherTokens were billed for thinking that is not in Log: that of
	// subagents, summaries and discarded attempts.
	OtherTokens int `json:"other_tokens"`

	informed  bool // a call's result has come
	answering int  // how many at the end of Log lead to the latest words
}

// A Thought is one block of thinking.
type Thought struct {
	Round    int      `json:"round"`
	Position Position `json:"position"`
	Chars    int      `json:"chars"`   // of the summary that the API sent, before redaction
	Tokens   int      `json:"tokens"`  // its share of those billed for the reply's thinking
	Preview  string   `json:"preview"` // at most 300 characters

	informed bool
}

// A Position is the place of a [Thought] in its run.
type Position string

// The positions. Thinking that leads to the answer is BeforeAnswer, whatever came before it.
const (
	BeforeFirstCall Position = "before_first_call"
	AfterResults    Position = "after_results"
	BeforeAnswer    Position = "before_answer"
)

// A Tally totals the thoughts in one position.
type Tally struct {
	Count         int     `json:"count"`
	Chars         int     `json:"chars"`
	AverageChars  float64 `json:"average_chars"`
	Tokens        int     `json:"tokens"`
	AverageTokens float64 `json:"average_tokens"`
}

const previewLength = 300

// add logs the thinking of a reply, whose blocks are shown as parts.
func (t *Thinking) add(round int, reply *record.Reply, parts []reckon.Part) {
	first, sinceCall, called := len(t.Log), 0, false
	t.answering = 0
	for i, b := range reply.Blocks {
		switch {
		case b.IsThinking():
			preview := cut(oneLine(parts[i].Text), previewLength)
			t.Log = append(t.Log, Thought{Round: round, Chars: utf8.RuneCountInString(b.Text), Preview: preview, informed: t.informed})
			sinceCall++
		case b.IsServerResult():
			t.informed = true
		case isCall(b):
			sinceCall, t.answering = 0, 0
			called = called || !b.IsServerCall()
		case b.Type == claude.TypeText && strings.TrimSpace(b.Text) != "" && !called:
			t.answering = sinceCall
		}
	}
	if t.answering > 0 {
		t.answering = sinceCall // with any that trails the words
	}
	t.informed = t.informed || called
	apportion(reply.Spend.Usage.Thinking, t.Log[first:])
}

// apportion shares tokens out by length, so that the shares add up. A thought
// whose text was withheld is taken to be as long as the average of the others.
func apportion(tokens int, thoughts []Thought) {
	chars, readable := 0, 0
	for _, t := range thoughts {
		chars, readable = chars+t.Chars, readable+min(t.Chars, 1)
	}
	average := max(chars/max(readable, 1), 1)
	whole := chars + average*(len(thoughts)-readable)
	sum, given := 0, 0
	for i := range thoughts {
		sum += thoughts[i].Chars
		if thoughts[i].Chars == 0 {
			sum += average
		}
		thoughts[i].Tokens = int(int64(tokens)*int64(sum)/int64(whole)) - given
		given += thoughts[i].Tokens
	}
}

// settle classifies the log as it stands. billed is all the run's thinking tokens.
func (t *Thinking) settle(billed int) {
	t.BeforeFirstCall, t.AfterResults, t.BeforeAnswer, t.OtherTokens = Tally{}, Tally{}, Tally{}, billed
	for i := range t.Log {
		thought, tally := &t.Log[i], &t.BeforeFirstCall
		thought.Position = BeforeFirstCall
		switch {
		case i >= len(t.Log)-t.answering:
			thought.Position, tally = BeforeAnswer, &t.BeforeAnswer
		case thought.informed:
			thought.Position, tally = AfterResults, &t.AfterResults
		}
		tally.Count, tally.Chars, tally.Tokens = tally.Count+1, tally.Chars+thought.Chars, tally.Tokens+thought.Tokens
		tally.AverageChars, tally.AverageTokens = float64(tally.Chars)/float64(tally.Count), float64(tally.Tokens)/float64(tally.Count)
		t.OtherTokens -= thought.Tokens
	}
}

var positionNames = map[Position]string{BeforeFirstCall: "Before the first call", AfterResults: "After results", BeforeAnswer: "Before the answer"}

// table returns the tallies as rows of cells, the first of them headings.
func (t *Thinking) table() [][]string {
	row := func(p Position, t Tally) []string {
		return []string{positionNames[p], number(t.Count), number(t.Chars), number(int(t.AverageChars + 0.5)), number(t.Tokens), number(int(t.AverageTokens + 0.5))}
	}
	rows := [][]string{
		{"Where", "Blocks", "Chars", "Avg", "Tokens", "Avg"},
		row(BeforeFirstCall, t.BeforeFirstCall), row(AfterResults, t.AfterResults), row(BeforeAnswer, t.BeforeAnswer),
	}
	if t.OtherTokens > 0 {
		rows = append(rows, []string{"Other requests", "", "", "", number(t.OtherTokens), ""})
	}
	return rows
}

func (t Thought) describe() string {
	return join("Round "+number(t.Round), strings.ToLower(positionNames[t.Position]), spell.Count(t.Chars, "character"), spell.Count(t.Tokens, "token"))
}
