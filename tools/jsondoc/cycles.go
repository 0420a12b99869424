package jsondoc

import (
	"context"
	"fmt"

	"github.com/reckon/reckon"
)

const (
	maxShownSteps = 10      // of one cycle, for the model
	maxSteps      = 1 << 20 // of all cycles, for code: overlapping ones can be quadratic
)

type cycleReport struct {
	Cycles          []cycle `json:"cycles"`
	CycleCount      int     `json:"cycle_count"`
	ReferenceCount  int     `json:"reference_count"`
	Unresolved      []step  `json:"unresolved,omitempty" jsonschema:"references to nothing in this document"`
	UnresolvedCount int     `json:"unresolved_count,omitempty"`
	Truncated       bool    `json:"truncated,omitempty"`
}

type cycle struct {
	Length     int    `json:"length"`
	References []step `json:"references" jsonschema:"each leads to a value that holds the next, and the last to the first"`
}

type step struct {
	At  string `json:"at" jsonschema:"JSON Pointer of the reference"`
	Ref string `json:"ref"`
}

func (lib library) detectCycles(ctx context.Context, in source) (cycleReport, error) {
	text, err := lib.valid(in)
	if err != nil {
		return cycleReport{}, err
	}
	root, references := readReferences(text)
	whole := reckon.ScopeOf(ctx).FromCode
	report := cycleReport{Cycles: []cycle{}, ReferenceCount: len(references)}
	steps := func(places []*place, most int) []step {
		if !whole && len(places) > most {
			places, report.Truncated = places[:most], true
		}
		list := make([]step, len(places))
		for i, p := range places {
			list[i] = step{p.pointer(), p.ref}
		}
		return list
	}

	total := 0
	findCycles(root, func(references []*place) {
		report.CycleCount++
		total += len(references)
		if whole && total <= maxSteps || !whole && len(report.Cycles) < maxListed {
			report.Cycles = append(report.Cycles, cycle{len(references), steps(references, maxShownSteps)})
		} else {
			report.Truncated = true
		}
	})
	if whole && report.Truncated {
		return cycleReport{}, fmt.Errorf("the %d cycles have %d steps in all, too many to list", report.CycleCount, total)
	}

	var unresolved []*place
	for _, p := range references {
		if p.target == nil {
			unresolved = append(unresolved, p)
		}
	}
	report.Unresolved, report.UnresolvedCount = steps(unresolved, maxListed), len(unresolved)
	return report, nil
}

// findCycles goes from each place into its children and along its reference.
// Whenever it meets a place that it is still inside, it calls found with the
// references followed since then. It keeps its own stack, because a chain of
// references can be as long as the document.
func findCycles(root *place, found func(references []*place)) {
	type frame struct {
		*place
		next int // the child to visit; len(children) stands for the target
	}
	var followed []*place
	var stack []frame
	visit := func(p *place) {
		if p.open {
			found(followed[p.followed:])
		} else if !p.visited {
			p.visited, p.open, p.followed = true, true, len(followed)
			stack = append(stack, frame{place: p})
		}
	}
	for visit(root); len(stack) > 0; {
		top := &stack[len(stack)-1]
		p, i := top.place, top.next
		top.next++
		followed = followed[:p.followed]
		switch {
		case i < len(p.children):
			visit(p.children[i])
		case i == len(p.children) && p.target != nil:
			followed = append(followed, p)
			visit(p.target)
		default:
			p.open, stack = false, stack[:len(stack)-1]
		}
	}
}
