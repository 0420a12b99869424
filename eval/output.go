package eval

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/spell"
)

// Page is the name of the report's page in [Config.Dir].
const Page = "index.html"

const resultsFile = "results.json"

// save writes the report into dir in all its forms.
func (r *Report) save(dir string) (err error) {
	if dir == "" {
		return nil
	}
	asJSON := func(w io.Writer) error { return json.NewEncoder(w).Encode(r) }
	for name, write := range map[string]func(io.Writer) error{Page: r.HTML, resultsFile: asJSON, "modes.csv": r.CSV, "trials.csv": r.trialsCSV} {
		err = errors.Join(err, writeFile(filepath.Join(dir, name), write))
	}
	return err
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// Rows returns the summaries as people read them, under a row of headings.
func (r *Report) Rows() [][]string {
	rows := [][]string{{"Mode", "Right", "Accuracy (95%)", "Cost", "Per right", "Time", "Rounds", "Thinking", "Cached"}}
	for _, s := range r.Modes {
		row := []string{s.Name, "-", "-", "-", "-", "-", "-", "-", "-"}
		if s.Tasks > 0 {
			row = []string{
				s.Name, fmt.Sprintf("%d/%d", s.Correct, s.Tasks), fmt.Sprintf("%s (%.0f-%.0f)", spell.Percent(s.Accuracy), 100*s.Low, 100*s.High),
				s.dollars(s.CostUSD), s.dollars(s.CostPerCorrectUSD), spell.Duration(time.Duration(s.MedianSeconds * float64(time.Second))),
				fmt.Sprintf("%.1f", s.MeanRounds), fmt.Sprintf("%.0f", s.MeanThinking), spell.Percent(s.CacheHitRate),
			}
		}
		if s.MedianSeconds == 0 { // as in batches
			row[5] = "-"
		}
		rows = append(rows, row)
	}
	if slices.ContainsFunc(r.Modes, func(s Summary) bool { return s.Traced != nil }) {
		rows[0] = append(rows[0], "Traced")
		for i, s := range r.Modes {
			share := "-"
			if s.Traced != nil {
				share = spell.Percent(*s.Traced)
			}
			rows[i+1] = append(rows[i+1], share)
		}
	}
	return rows
}

// Gaps says, for each variant, which of its tasks the figures leave out.
func (r *Report) Gaps() (gaps []string) {
	for _, s := range r.Modes {
		why := map[State]string{}
		for _, t := range s.trials {
			why[t.State] = t.Error
		}
		var parts []string
		if s.Pending > 0 {
			parts = append(parts, fmt.Sprintf("%d not run", s.Pending))
		}
		if s.Skipped > 0 {
			parts = append(parts, fmt.Sprintf("%d skipped (%s)", s.Skipped, why[Skipped]))
		}
		if s.Failed > 0 {
			parts = append(parts, fmt.Sprintf("%d failed", s.Failed))
		}
		if len(parts) > 0 {
			gaps = append(gaps, fmt.Sprintf("Not scored in %s: %s.", s.Name, listed(parts)))
		}
	}
	return gaps
}

func (s *Summary) dollars(usd *float64) string {
	if usd == nil {
		return "-"
	}
	return spell.Cost(*usd, s.CostEstimated)
}

// CSV writes a row for each summary. A spreadsheet takes no cell of it for a formula.
func (r *Report) CSV(w io.Writer) error {
	rows := [][]string{strings.Fields("mode model depth tasks correct failed skipped pending accuracy accuracy_low accuracy_high " +
		"cost_usd cost_per_correct_usd median_seconds mean_rounds mean_thinking_tokens cache_hit_rate recommended traced_share")}
	for _, s := range r.Modes {
		rows = append(rows, cells(s.Mode, s.Model, s.Depth, s.Tasks, s.Correct, s.Failed, s.Skipped, s.Pending, &s.Accuracy, &s.Low, &s.High,
			s.CostUSD, s.CostPerCorrectUSD, &s.MedianSeconds, &s.MeanRounds, &s.MeanThinking, &s.CacheHitRate, s.Recommended, s.Traced))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func (r *Report) trialsCSV(w io.Writer) error {
	rows := [][]string{strings.Fields("task mode model depth state correct expected answer status error cost_usd seconds rounds tool_calls thinking_tokens report reason")}
	for _, t := range r.Trials {
		rows = append(rows, cells(t.Task, t.Mode, t.Model, t.Depth, t.State, t.Correct, t.Expected, t.Answer, t.Status, t.Error,
			t.CostUSD, &t.Seconds, t.Rounds, t.ToolCalls, t.Usage.Thinking, t.Report, t.Reason))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// cells puts an apostrophe before text that would be a formula. It also puts one
// after a semicolon or tab within, where a spreadsheet in another locale begins a new cell.
func cells(values ...any) (row []string) {
	for _, value := range values {
		var text string
		if f, ok := value.(*float64); ok && f != nil {
			text = strconv.FormatFloat(*f, 'f', 6, 64)
		} else if !ok {
			text = fmt.Sprint(value)
		}
		if _, err := strconv.ParseFloat(text, 64); err != nil {
			text = formula.ReplaceAllString(text, "$1'$2")
		}
		row = append(row, text)
	}
	return row
}

var formula = regexp.MustCompile(`(^|[;\t\r\n])([\s"]*[-=+@＝＋－＠])`)
