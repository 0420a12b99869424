package figures

import (
	"fmt"
	"slices"
	"strings"
)

// Advice ends a finding. It is for the model, and of no use to people.
const Advice = "\nCopy each figure from a result, beside the name of its row. Compute a total, difference or share with a tool, not in your head. " +
	"Leave out what you cannot support, and do not mention this check."

// mostListed is how many figures a finding lists.
const mostListed = 40

// Finding returns the words that send the model back, or "" if there is no figure to doubt.
func Finding(answer string, all []Figure) string {
	all = slices.DeleteFunc(slices.Clone(all), func(f Figure) bool { return !f.Untraced() })
	if len(all) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("some figures cannot be traced to the data.")
	for _, f := range all[:min(len(all), mostListed)] {
		fmt.Fprintf(&text, "\n- %s (in %q): %s", f.Text, excerpt(answer, f), f.Why)
	}
	if len(all) > mostListed {
		fmt.Fprintf(&text, "\n- and %d more", len(all)-mostListed)
	}
	return text.String() + Advice
}

// excerpt returns a figure with the words before it.
func excerpt(answer string, f Figure) string {
	start := max(strings.LastIndexByte(answer[:f.Start], '\n')+1, f.Start-60)
	return strings.ToValidUTF8(answer[start:f.Start+len(f.Text)], "")
}
