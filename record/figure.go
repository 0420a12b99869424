package record

// A Figure is a number that an answer states, or a file or chart that it names, with
// where it came from. Traced means that it came from the data, not that it is right.
type Figure struct {
	Text   string `json:"text"`  // as the answer writes it
	Start  int    `json:"start"` // of Text in the answer, in bytes
	File   bool   `json:"file,omitempty"`
	Traced bool   `json:"traced"`
	// Assumed marks a threshold or a rate that the model chose for its own query
	// or script, and presents as such. It is not traced, and is no fault.
	Assumed bool `json:"assumed,omitempty"`
	// FromModel marks a traced figure that rests on a model's words: those of a
	// subagent, or the output of a script that asked a model or used its answers.
	FromModel bool `json:"from_model,omitempty"`
	// Why says why the figure is not traced.
	Why string `json:"why,omitempty"`

	Call   string `json:"call,omitempty"`   // the id of the call that gave it; none if the user did
	Value  string `json:"value,omitempty"`  // as its source writes it
	Offset int    `json:"offset,omitempty"` // of Value in the call's output, in bytes; -1 for the number of rows
	Row    string `json:"row,omitempty"`    // the labels of its row
	Column string `json:"column,omitempty"`
	Cell   []int  `json:"cell,omitempty"` // in a table, the row's and the column's place, from 0
}

// Untraced reports whether the figure should be doubted.
func (f Figure) Untraced() bool { return !f.Traced && !f.Assumed }
