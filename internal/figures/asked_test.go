package figures_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/record"
)

func TestAModelsAnswersAreFollowedThroughScripts(t *testing.T) {
	const asks = "import pandas as pd\ndf['mood'] = await ask(df.text)\ncounts = df.mood.value_counts()\ncounts.to_csv('moods.csv')"
	for name, c := range map[string]struct {
		later []string
		want  bool
	}{
		"the script that asked":  {nil, true},
		"a variable that it set": {[]string{"print(counts)"}, true},
		"one that it changed":    {[]string{"print(len(df[df.mood == 'sad']))"}, true},
		"through another":        {[]string{"share = counts / counts.sum()", "print(share)"}, true},
		"its file":               {[]string{"print(pd.read_csv('moods.csv'))"}, true},
		"only its imports":       {[]string{"print(pd.read_csv('data/orders.csv'))"}, false},
		"a name set anew":        {[]string{"df = await query()", "print(len(df))"}, false},
	} {
		var v figures.Evidence
		for i, code := range append([]string{asks}, c.later...) {
			id := fmt.Sprint("script", i)
			result := &record.Result{ID: id, Text: "412"}
			v.Add(&record.Entry{Call: &record.Call{ID: id, Input: []byte(input("code", code))}})
			if strings.Contains(code, "ask(") {
				v.Add(&record.Entry{Result: &record.Result{ID: "inner", Parent: id, Subagent: "other"}})
				result.Files = []string{"out/moods.csv"}
			}
			v.Add(&record.Entry{Result: result})
		}
		if f := figures.Trace("It is 412.", v.Sources())[0]; !f.Traced || f.FromModel != c.want {
			t.Errorf("%s: %+v", name, f)
		}
	}
}
