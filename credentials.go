package reckon

import (
	"bytes"
	"slices"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
)

// withoutCredentials returns an entry as it may be stored and shown.
//
// All that is sent to the model has lost its credentials already, but it may
// yet have read one in an attachment or on the web. Its reply then goes back
// unchanged for as long as the conversation is in memory. Once that has been
// read back, the API refuses any thinking that was changed, which mend answers.
func (a *Agent) withoutCredentials(e record.Entry) record.Entry {
	switch {
	case a.credentials == nil:
	case e.Reply != nil:
		for i, b := range e.Reply.Blocks {
			if raw := a.credentials.JSON(b.Raw); !bytes.Equal(raw, b.Raw) {
				e.Reply = new(*e.Reply)
				e.Reply.Blocks = slices.Clone(e.Reply.Blocks)
				e.Reply.Blocks[i] = claude.ParseBlock(raw)
			}
		}
	case e.Call != nil:
		e.Call = new(*e.Call)
		e.Call.Input = a.credentials.JSON(e.Call.Input)
	case e.Approval != nil:
		e.Approval = new(*e.Approval)
		e.Approval.Input = a.credentials.JSON(e.Approval.Input)
	case e.Plan != nil:
		e.Plan = &record.Plan{Text: a.credentials.String(e.Plan.Text), State: e.Plan.State}
	}
	return e
}
