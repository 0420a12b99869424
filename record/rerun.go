package record

import "encoding/json"

// A Rerun is the work behind an earlier answer, to be done again with no model.
type Rerun struct {
	Of       string      `json:"of"`       // the conversation that did it first
	Question string      `json:"question"` // that it answered
	Calls    []RerunCall `json:"calls"`
	Quotes   []Quote     `json:"quotes,omitempty"`
	// Columns has the type of each column that the data had.
	Columns map[string]string `json:"columns,omitempty"`
	// Answers has what ask_model told the scripts, by a digest of each question.
	Answers map[string]json.RawMessage `json:"answers,omitempty"`
}

// A RerunCall is one call of a [Rerun].
type RerunCall struct {
	Round int             `json:"round"` // from 0; the calls of one round run at once
	Tool  string          `json:"tool"`
	Input json.RawMessage `json:"input"` // as it ran
	// Proposed is the input before a hook rewrote it, if one did. An agent with such hooks begins from that.
	Proposed json.RawMessage `json:"proposed,omitempty"`
	// Failed marks a script that failed the first time, after it had set variables that later ones need.
	Failed bool `json:"failed,omitempty"`
	// Rows has a digest of the labels of each row that it gave, if the answer quotes any.
	Rows []string `json:"rows,omitempty"`
}

// A Quote is a traced figure, with what it takes to find its like in another result.
type Quote struct {
	Call   int      `json:"call"` // its place in [Rerun.Calls]; -1 if none of them gave it
	Text   string   `json:"text"` // as the answer wrote it
	Value  string   `json:"value"`
	Row    string   `json:"row,omitempty"`
	Column string   `json:"column,omitempty"`
	Header string   `json:"header,omitempty"` // of its column in the answer
	Labels []string `json:"labels,omitempty"` // of its row
	// Place is that of its cell in a row of Width cells, for a result that has no names for them.
	Place   int      `json:"place,omitempty"`
	Width   int      `json:"width,omitempty"`
	Heading string   `json:"heading,omitempty"`  // above its line, where lines repeat under several
	Twins   int      `json:"twins,omitempty"`    // how many rows have these labels
	Key     []string `json:"key,omitempty"`      // the columns that tell rows apart, if the other labels may change
	AnyDate bool     `json:"any_date,omitempty"` // its row is the only one of its kind, so its dates may move
	// Sentence is the one that it stood in, if no call gives it and its row has no labels.
	Sentence string `json:"sentence,omitempty"`
}

// A Comparison is what a [Rerun] has found.
type Comparison struct {
	Of       string   `json:"of"`
	Changes  []Change `json:"changes"`
	Warnings []string `json:"warnings,omitempty"` // changed columns, new rows, and values that the calls have fixed
}

// A Change is one figure as it was and as it is, both written as the answer wrote it.
type Change struct {
	Row    string `json:"row,omitempty"`
	Column string `json:"column,omitempty"`
	Was    string `json:"was"`
	Now    string `json:"now"`               // empty if the new result has no such cell
	Value  string `json:"value,omitempty"`   // the new one, as the result writes it
	NowRow string `json:"now_row,omitempty"` // the new row's labels, if they have changed
	Why    string `json:"why,omitempty"`     // there is no new value
}
