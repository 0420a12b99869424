package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/text/encoding"

	"github.com/reckon/reckon/internal/spell"
)

// ErrRegressed means that accuracy fell from [Config.Baseline] by more than [Config.MaxDrop].
var ErrRegressed = errors.New("the results are worse than the baseline")

// A Change compares one variant with the baseline, on the tasks that both have scored.
type Change struct {
	Name     string `json:"name"` // of the [Summary]
	Baseline string `json:"baseline"`
	// Tasks is how many were compared. One that is now skipped counts as wrong.
	Tasks int `json:"tasks"`
	// Lost are the tasks that were right and are not. Gained are the reverse.
	Lost   []string `json:"lost"`
	Gained []string `json:"gained"`
	// Uncompared counts the tasks that only one of the two has scored.
	Uncompared int `json:"uncompared"`
	// CostRatio is the cost of the compared tasks over what it was, or nil if either is unknown.
	CostRatio *float64 `json:"cost_ratio"`
	Regressed bool     `json:"regressed"`
}

// A baseline is an earlier report, as its results.json has it.
type baseline struct {
	Modes  []Summary
	Trials []Trial
	info   os.FileInfo
}

// readBaseline reads a results.json, or that of a folder, which must not be the one that dir is about to get.
func readBaseline(path, dir string) (*baseline, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, resultsFile)
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	} else if own, _ := os.Stat(filepath.Join(dir, resultsFile)); dir != "" && os.SameFile(own, info) {
		return nil, fmt.Errorf("this evaluation would overwrite %s: copy it elsewhere", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	b := &baseline{info: info}
	if err := json.NewDecoder(decoded(file, encoding.UTF8Validator)).Decode(b); err != nil || len(b.Modes) == 0 || len(b.Trials) == 0 {
		return nil, errors.Join(fmt.Errorf("%s is not the %s of an evaluation", path, resultsFile), err)
	}
	return b, nil
}

// counterpart returns the same variant or, so that another model or depth can
// be compared, the only one that is nearest to it. It may return nil.
func (b *baseline) counterpart(v Variant) *Summary {
	for _, differs := range []func(Summary) bool{
		func(s Summary) bool { return s.Variant != v },
		func(s Summary) bool { return s.Mode != v.Mode || s.Depth != v.Depth },
		func(s Summary) bool { return s.Mode != v.Mode || s.Model != v.Model },
		func(s Summary) bool { return s.Mode != v.Mode },
	} {
		if like := slices.DeleteFunc(slices.Clone(b.Modes), differs); len(like) == 1 {
			return &like[0]
		}
	}
	return nil
}

// pairs returns the baseline's scored trial, or nil, for each of one variant's
// trials, and the number of its scored trials that are left over.
func (b *baseline) pairs(v Variant, trials []*Trial) (earlier []*Trial, left int) {
	// A task without an id has its number, which moves when another is put before it.
	key := func(t *Trial) string {
		if _, err := strconv.Atoi(t.Task); err == nil && b.Trials[0].Digest != "" {
			return t.Digest
		}
		return t.Task
	}
	byKey := map[string][]*Trial{}
	for i := range b.Trials {
		if t := &b.Trials[i]; t.Variant == v {
			byKey[key(t)] = append(byKey[key(t)], t)
			if t.State == Scored {
				left++
			}
		}
	}
	earlier = make([]*Trial, len(trials))
	for i, t := range trials {
		if same := byKey[key(t)]; len(same) > 0 {
			byKey[key(t)] = same[1:]
			if same[0].State == Scored {
				earlier[i], left = same[0], left-1
			}
		}
	}
	return earlier, left
}

// covers returns an error unless each variant that has runs has something to be compared with.
func (b *baseline) covers(r *Report) error {
	if !slices.ContainsFunc(r.Trials, func(t Trial) bool { return t.State != Skipped }) {
		return errors.New("every task is skipped, so there is nothing to compare")
	}
	for _, s := range r.Modes {
		if s.Skipped == len(s.trials) {
			continue
		}
		old := b.counterpart(s.Variant)
		if old == nil {
			return fmt.Errorf("it has no one mode to compare %q with: run the modes that it has", s.Name)
		} else if earlier, _ := b.pairs(old.Variant, s.trials); !slices.ContainsFunc(earlier, func(t *Trial) bool { return t != nil }) {
			return fmt.Errorf("it has scored none of these tasks in %q", old.Name)
		}
	}
	return nil
}

// compare adds the changes to a report, and returns [ErrRegressed] if any is a regression.
func (b *baseline) compare(r *Report, maxDrop float64) (err error) {
	for _, s := range r.Modes {
		old := b.counterpart(s.Variant)
		if old == nil {
			continue
		}
		earlier, left := b.pairs(old.Variant, s.trials)
		c := Change{Name: s.Name, Baseline: old.Name, Lost: []string{}, Gained: []string{}, Uncompared: left}
		var cost, costBefore float64
		for i, t := range s.trials {
			was := earlier[i]
			if was == nil {
				if t.State == Scored {
					c.Uncompared++
				}
				continue
			}
			c.Tasks++
			if was.Correct && !t.Correct {
				c.Lost = append(c.Lost, t.Task)
			} else if t.Correct && !was.Correct {
				c.Gained = append(c.Gained, t.Task)
			}
			if t.CostUSD != nil && was.CostUSD != nil {
				cost, costBefore = cost+*t.CostUSD, costBefore+*was.CostUSD
			}
		}
		if costBefore > 0 {
			c.CostRatio = new(cost / costBefore)
		}
		c.Regressed = float64(100*(len(c.Lost)-len(c.Gained))) > maxDrop*float64(c.Tasks)
		if c.Regressed {
			err = ErrRegressed
		}
		if c.Tasks > 0 {
			r.Changes = append(r.Changes, c)
		}
	}
	return err
}

// String describes the change in a few sentences.
func (c Change) String() string {
	verdict := "holds against"
	if c.Regressed {
		verdict = "is worse than"
	}
	text := fmt.Sprintf("%q %s the baseline: of %s, it lost %s and gained %s.", c.Name, verdict, english.Plural(c.Tasks, "task", ""), named(c.Lost), named(c.Gained))
	if len(c.Lost) != len(c.Gained) && signTest(len(c.Gained), len(c.Lost)) >= 0.05 {
		text += " Chance could explain that."
	}
	if c.CostRatio != nil {
		text += fmt.Sprintf(" It cost %s as much.", spell.Percent(*c.CostRatio))
	}
	if c.Uncompared > 0 {
		text += fmt.Sprintf(" Only one of the two scored %s.", english.Plural(c.Uncompared, "other task", ""))
	}
	return text
}

// named returns the number of tasks, with the first few ids.
func named(tasks []string) string {
	const most = 10
	if len(tasks) == 0 {
		return "none"
	} else if len(tasks) > most {
		return fmt.Sprintf("%d (%s, …)", len(tasks), strings.Join(tasks[:most], ", "))
	}
	return fmt.Sprintf("%d (%s)", len(tasks), strings.Join(tasks, ", "))
}
