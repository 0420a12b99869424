package main

import (
	"testing"

	"github.com/reckon/reckon/tools/python"
)

func TestWhereCodePays(t *testing.T) {
	if _, err := python.Confinement(); err != nil {
		t.Skip(err)
	}
	var all []map[mode]figures
	for _, task := range tasks() {
		row := map[mode]figures{}
		for _, m := range []mode{direct, hosted, local} {
			f, err := measure(t.Context(), task, m, latency{})
			if err != nil {
				t.Fatalf("%s, %s: %v", task.name, m, err)
			}
			row[m] = f
		}
		all = append(all, row)
	}
	large, dependent, unused := all[0], all[2], all[4]
	for claim, holds := range map[string]bool{
		"direct calls fan out in one reply":         large[direct].requests == 2,
		"local takes a tenth of the tokens":         10*large[local].tokens <= large[direct].tokens,
		"direct calls read the cache":               2*dependent[direct].cached > dependent[direct].tokens,
		"dependent calls take two local requests":   dependent[local].requests == 2,
		"hosted code pauses for each of them":       dependent[hosted].requests == 51,
		"the code tool is billed even while unused": unused[local].usd > unused[direct].usd,
	} {
		if !holds {
			t.Errorf("not so: %s", claim)
		}
	}
	if t.Failed() {
		t.Logf("%+v", all)
	}
}

func TestAWrongAnswerIsNoMeasurement(t *testing.T) {
	task := chain("short", 2)
	task.want += "0"
	if _, err := measure(t.Context(), task, direct, latency{}); err == nil {
		t.Error("the answer was not checked")
	}
}
