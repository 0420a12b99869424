package rerun

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/cut"
	"github.com/reckon/reckon/record"
)

// An inquiry is the input of ask_model: one question, or the same about each of some texts.
type inquiry struct {
	Question string
	Schema   any
	Texts    []string
}

// digests returns one for each answer that the inquiry asks for.
func (in inquiry) digests() (all []string) {
	head, _ := json.Marshal([]any{in.Question, in.Schema, in.Texts == nil}) // they came from JSON
	digest := func(text string) string {
		return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Append(nil, string(head), text)))
	}
	if in.Texts == nil {
		return []string{digest("")}
	}
	for _, text := range in.Texts {
		all = append(all, digest(text))
	}
	return all
}

// noteAnswers adds those of one call. A result that the record does not have whole gives none.
func noteAnswers(answers map[string]json.RawMessage, input json.RawMessage, result *record.Result) {
	var in inquiry
	if result.IsError || json.Unmarshal(input, &in) != nil || !gjson.Valid(result.Text) {
		return
	}
	digests, given := in.digests(), []gjson.Result{gjson.Parse(result.Text)}
	if in.Texts != nil {
		given = given[0].Array()
	}
	for i := range min(len(digests), len(given)) {
		if given[i].Type != gjson.Null || answers[digests[i]] == nil { // null is also a text that got no answer
			answers[digests[i]] = json.RawMessage(given[i].Raw)
		}
	}
}

// Answer returns what ask_model gave for the same questions in the earlier run. It
// fails if any is new, since counts over some of the texts would pass for counts over all.
func Answer(plan *record.Rerun, input json.RawMessage) (json.RawMessage, error) {
	var in inquiry
	if err := json.Unmarshal(input, &in); err != nil {
		return nil, fmt.Errorf("invalid input: %w", err)
	}
	const cannot = "a rerun asks no model, and the record has no answer"
	answers, missing := []json.RawMessage{}, []int{}
	for i, digest := range in.digests() {
		answers = append(answers, plan.Answers[digest])
		if answers[i] == nil {
			missing = append(missing, i)
		}
	}
	switch {
	case len(missing) > 0 && in.Texts == nil:
		return nil, fmt.Errorf("%s to %q: ask the question anew", cannot, cut.Runes(in.Question, 80))
	case len(missing) > 0:
		return nil, fmt.Errorf("%s for %d of the %d texts, such as %q: ask the question anew", cannot, len(missing), len(answers), cut.Runes(in.Texts[missing[0]], 80))
	case in.Texts == nil:
		return answers[0], nil
	}
	return json.Marshal(answers)
}
