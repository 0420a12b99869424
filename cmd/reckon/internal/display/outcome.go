package display

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/record"
)

// HasAnswer reports whether a result's words are an answer, if perhaps an early one.
func HasAnswer(r *reckon.Result) bool {
	switch r.Status {
	case reckon.Failed, reckon.Cancelled, reckon.AwaitingApproval, reckon.Interrupted:
		return r.Rerun != nil
	}
	return r.Answer != ""
}

// Outcome shows how a run ended, with its sources, files and cost, and then further facts.
func (s *Screen) Outcome(r *reckon.Result, took time.Duration, more ...string) {
	s.update(func() {
		s.space()
		if !s.quiet {
			s.add(sourcesAndFiles(r)...)
		}
		s.add(s.fromModel(r)...)
		mark, doubts := Good, s.doubts(r)
		s.add(doubts...)
		if len(doubts) > 0 {
			mark = Warning
		}
		if r.Status != reckon.Done {
			mark = Warning
			if r.Status == reckon.Failed {
				mark = Bad
			}
			text := bold.of(strings.ReplaceAll(string(r.Status), "_", " "))
			if r.Error != "" && r.Error != context.Canceled.Error() && r.Status != reckon.AwaitingApproval {
				text += ": " + clean(r.Error)
			}
			s.add(s.marked(string(mark), text)...)
			mark = " "
		}
		if !s.quiet {
			s.add(hang(string(mark)+" ", "  ", faint.each(pack(append(facts(r, took), more...), inset(s.width(), 2))))...)
		}
	})
}

func sourcesAndFiles(r *reckon.Result) (lines []string) {
	var urls []string
	for _, c := range r.Citations {
		if c.URL != "" && !slices.Contains(urls, c.URL) {
			urls = append(urls, c.URL)
			lines = append(lines, faint.of("Source")+" "+oneLine(c.Title+" "+c.URL))
		}
	}
	for _, file := range r.Files {
		lines = append(lines, faint.of("Saved")+" "+oneLine(file))
	}
	return lines
}

// mostFigures is how many figures of one kind are listed after an answer.
const mostFigures = 12

// fromModel lists the figures that rest on a model's answers, which even a quiet run must say.
func (s *Screen) fromModel(r *reckon.Result) []string {
	texts := figures.FromModel(r.Figures)
	if len(texts) == 0 {
		return nil
	}
	if more := len(texts) - mostFigures; more > 0 {
		texts = append(texts[:mostFigures], fmt.Sprintf("and %d more", more))
	}
	return s.marked(yellow.of("†"), "From a model's answers, not from the data alone: "+oneLine(strings.Join(texts, "; ")))
}

// doubts lists the figures that are not traced, which even a quiet run must say.
func (s *Screen) doubts(r *reckon.Result) (lines []string) {
	all := slices.DeleteFunc(slices.Clone(r.Figures), func(f record.Figure) bool { return !f.Untraced() })
	for _, f := range all[:min(len(all), mostFigures)] {
		lines = append(lines, s.marked(yellow.of("?"), oneLine(f.Text+" is not traced: "+f.Why))...)
	}
	if len(all) > mostFigures {
		lines = append(lines, fmt.Sprintf("%s and %d more", yellow.of("?"), len(all)-mostFigures))
	}
	return lines
}

func facts(r *reckon.Result, took time.Duration) []string {
	cost := Cost(r.CostUSD, r.CostEstimated)
	if r.CostUSD != nil && r.UnconfirmedUSD > 0 {
		cost += " (" + spell.Dollars(r.ConfirmedUSD()) + " confirmed)"
	}
	facts := []string{spell.Duration(took), spell.Count(r.Rounds, "round"), spell.Count(r.ToolCalls, "call"), cost}
	if len(r.Figures) > 0 {
		facts = slices.Insert(facts, 0, figures.Tally(r.Figures))
	}
	if r.CacheHitRate > 0 {
		cache := spell.Percent(r.CacheHitRate) + " cached"
		if r.SavedUSD > 0 {
			cache += ", saving " + spell.Dollars(r.SavedUSD)
		}
		facts = append(facts, cache)
	}
	return facts
}

// pack joins facts into as few lines as it can, and breaks none of them.
func pack(facts []string, width int) (lines []string) {
	for _, fact := range facts {
		if last := len(lines) - 1; last >= 0 && (width == 0 || len([]rune(lines[last]+" · "+fact)) <= width) {
			lines[last] += " · " + fact
		} else {
			lines = append(lines, fact)
		}
	}
	return lines
}

// Estimate returns what a dry run has found, as text.
func Estimate(e *reckon.Estimate) string {
	depth := fmt.Sprintf("%s, with %s", e.Depth, e.Thinking)
	if e.Why != "" {
		depth += "\nWhy         " + e.Why
	}
	input := "about " + humanize.Comma(int64(e.InputTokens)) + " tokens"
	if e.Counted {
		input = humanize.Comma(int64(e.InputTokens)) + " tokens, by the API's count"
	}
	worst := "unknown, since the model has no price; --models can give it one"
	if e.WorstRequestUSD != nil {
		worst = Cost(e.WorstRequestUSD, false) + " for the first request, " + Cost(e.WorstRunUSD, false) + " for the run"
	}
	return fmt.Sprintf("Model       %s\nDepth       %s\nInput       %s\nOutput      at most %s tokens a reply\nWorst cost  %s",
		e.Model, depth, input, humanize.Comma(int64(e.MaxTokens)), worst)
}

// A Mark says how something has turned out.
type Mark string

// The marks.
var (
	Good    = Mark(green.of("✓"))
	Warning = Mark(yellow.of("!"))
	Bad     = Mark(red.of("✗"))
)

// Finding writes one entry of a checklist to standard output.
func (s *Screen) Finding(mark Mark, subject, text string) error {
	const indent = 15
	width, _ := s.out.size()
	head := string(mark) + " " + bold.of(fmt.Sprintf("%-*s", indent-2, subject))
	return s.out.write(hang(head, strings.Repeat(" ", indent), wrap(clean(text), inset(prose(width), indent))))
}
