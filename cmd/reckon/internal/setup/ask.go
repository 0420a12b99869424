package setup

import (
	"encoding/json"

	"github.com/reckon/reckon"
)

// AskUser returns the tool by which the model puts a question to the person, where one is there to answer.
func AskUser() reckon.Tool {
	return reckon.Tool{
		Name: "ask_user",
		Description: "Asks the user one short question, and returns their answer. Use it only when a term or a period can be read in ways that give " +
			"clearly different answers, and neither the data nor a document settles it. Offer the choices that you see.",
		Schema: json.RawMessage(`{"type":"object","properties":{"question":{"type":"string"},"choices":{"type":"array","items":{"type":"string"}}},` +
			`"required":["question"],"additionalProperties":false}`),
		External: true, Pinned: true, ReadOnly: true, Callers: reckon.DirectOnly,
	}
}
