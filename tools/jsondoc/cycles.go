package jsondoc

import (
	"context"
	"fmt"

	"github.com/reckon/reckon"
)

const (
	maxShownSteps = 10 // of one cycle, for the model
	// maxReport bounds the bytes that are listed, since cycles that overlap, or
	// references below a long key, can take the square of the document's size.
	maxReport = 64 << 20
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
	size := 0
	steps := func(places []*place, most int) (list []step) {
		for i, p := range places {
			if size > maxReport || !whole && i == most {
				report.Truncated = true
				break
			}
			s := step{p.pointer(), p.ref}
			list, size = append(list, s), size+len(`{"at":"","ref":""},`)+len(s.At)+len(s.Ref)
		}
		return list
	}

	findCycles(root, func(references []*place) {
		if report.CycleCount++; size > maxReport || !whole && report.CycleCount > maxListed {
			report.Truncated = true
			return
		}
		report.Cycles = append(report.Cycles, cycle{len(references), steps(references, maxShownSteps)})
	})
	var unresolved []*place
	for _, p := range references {
		if p.target == nil {
			unresolved = append(unresolved, p)
		}
	}
	report.Unresolved, report.UnresolvedCount = steps(unresolved, maxListed), len(unresolved)
	if whole && report.Truncated {
		return cycleReport{}, fmt.Errorf("the %d cycles and %d unresolved references take over %d MB, too many to list",
			report.CycleCount, report.UnresolvedCount, maxReport>>20)
	}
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
			p.visited, p.open, p.followed = true, true, int32(len(followed))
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
