package audit_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

// A folder holds the files that scripts made.
type folder map[string][]byte

func (f folder) read(path string, _ int) ([]byte, error) {
	if data, ok := f[path]; ok {
		return data, nil
	}
	return nil, os.ErrNotExist
}

// scripts returns a tool that saves the files of its input, and shows the first 8 images. One named empty.* makes it fail.
func (f folder) scripts() reckon.Tool {
	return reckon.NewTool("save", "Saves files.", func(_ context.Context, in struct {
		Names []string `json:"names"`
	}) (out reckon.Output, err error) {
		for _, name := range in.Names {
			data := []byte("a,b\n")
			if strings.HasSuffix(name, ".png") {
				if data = barChart(); len(out.Attachments) < 8 {
					out.Attachments = append(out.Attachments, reckon.Attachment{Data: data})
				}
			} else if strings.HasPrefix(name, "empty") {
				data, err = nil, errors.New("it failed")
			}
			f["out/"+name], out.Files = data, append(out.Files, "out/"+name)
		}
		return out, err
	})
}

func (f folder) report(t *testing.T, answer string, saves ...[]string) *audit.Report {
	var turns []rt.Turn
	for _, names := range saves {
		turns = append(turns, rt.Reply(rt.Call("save", in{"names": names})))
	}
	c := converse(t, reckon.Config{Tools: []reckon.Tool{f.scripts()}}, append(turns, rt.Say(answer))...)
	must(c.Run(t.Context(), "Go."))
	return audit.New("a", c.Entries(), audit.Options{ReadFile: f.read})
}

func TestEveryChartIsShown(t *testing.T) {
	var names []string
	for i := range 12 {
		names = append(names, fmt.Sprint("chart-", i, ".png"))
	}
	r := folder{}.report(t, "Here they are.", names)
	answer, timeline, _ := strings.Cut(written(r.HTML), `class="card facts"`)
	equal(t, "with the answer, at the call and on the answer's page", []int{strings.Count(answer, "<img"), strings.Count(timeline, "<img"), strings.Count(written(r.AnswerPage), "<img")}, []int{12, 12, 12})
}

func TestAnswerPageHasOnlyWhatIsDelivered(t *testing.T) {
	r := folder{}.report(t, "Before. ![Growth <b>](growth.png) After.",
		[]string{"draft.png", "growth.png"}, []string{"empty.xlsx"}, []string{"growth.png", "mix.png", "table.csv"})
	page := written(r.AnswerPage)
	_, placed, _ := strings.Cut(page, "Before. ")
	placed, _, _ = strings.Cut(placed, " After.")
	if !strings.HasPrefix(placed, `<img src="data:image/png;`) || !strings.Contains(placed, `alt="Growth &lt;b&gt;"`) || strings.Count(page, "<img") != 2 {
		t.Errorf("%d charts, and in place: %.100s", strings.Count(page, "<img"), placed)
	}
	for text, want := range map[string]bool{"mix.png": true, base64.StdEncoding.EncodeToString([]byte("a,b\n")): true, "draft.png": false, "empty.xlsx": false, "Timeline": false} {
		equal(t, "the page has "+text, strings.Contains(page, text), want)
	}
}

func TestALinkToAFileLeadsToTheFiles(t *testing.T) {
	page := written(folder{}.report(t, "See [the table](table.csv).", []string{"table.csv"}).AnswerPage)
	equal(t, "it is linked", strings.Contains(page, `<a href="#files">the table</a>`) && strings.Contains(page, `id="files"`), true)
}

func TestAFigureFromAModelIsMarked(t *testing.T) {
	c := converse(t, reckon.Config{Tools: []reckon.Tool{tool("count", "412")}, Verify: reckon.VerifyFlag}, rt.Reply(rt.Call("count", nil)), rt.Say("There are 412."))
	must(c.Run(t.Context(), "Go."))
	entries := c.Entries()
	entries[len(entries)-1].End.Figures[0].FromModel = true
	r := audit.New("a", entries, audit.Options{})
	for _, text := range []string{written(r.AnswerPage), written(r.HTML)} {
		equal(t, "a page marks it", strings.Contains(text, `class="figure from-model"`) && strings.Contains(text, "not from the data alone: 412"), true)
	}
	equal(t, "the text marks it", strings.Contains(written(r.Text), "from count · rests on a model's answers"), true)
}

func TestAReportHidesWhatIsNotToBePassedOn(t *testing.T) {
	users := tool("users", json.RawMessage(`{"columns":["name","Password","password_hash","visits"],"rows":[["ann","hunter-two","5f4dcc3b",7],["bob","xyz",null,8]]}`))
	frame := tool("frame", "      name   password  visits\n0  Cy Dole  swordfish     412\n\nname,mail,pwd\ndi,,letmein\n")
	c := converse(t, reckon.Config{Tools: []reckon.Tool{users, frame}, Verify: reckon.VerifyFlag},
		rt.Reply(rt.Call("users", nil), rt.Call("frame", nil)),
		rt.Reply(rt.Think("Ann has hunter-two."), rt.Text("Cy has 412. Use "+apiKey+" at postgres://app:s3cr3t@db.example.com/shop, or swordfish.\n\n| User | Password |\n|--|--|\n| ed | `opensesame` |")))
	must(c.Run(t.Context(), "Add these:\n\nname,password\nflo,abracadabra"))
	secrets := []string{"abracadabra", "Zx9Qw8", "s3cr3t", "hunter-two", "5f4dcc3b", "xyz", "swordfish", "letmein", "opensesame"}
	r := audit.New("a", c.Entries(), audit.Options{})
	all := forms(r)
	all["answer"] = written(r.AnswerPage)
	for form, text := range all {
		for _, secret := range secrets {
			if strings.Contains(text, secret) {
				t.Errorf("%s has %s", form, secret)
			}
		}
		if form != "answer" && (!strings.Contains(text, "bob") || !strings.Contains(text, "Cy Dole")) {
			t.Errorf("%s lacks the other columns", form)
		}
	}
	raw := written(audit.New("a", c.Entries(), audit.Options{Raw: true}).HTML)
	for _, secret := range secrets {
		equal(t, "a raw report has "+secret, strings.Contains(raw, secret), true)
	}
	equal(t, "a live page keeps the answer", strings.Contains(audit.New("a", c.Entries(), audit.Options{Live: true}).Answer, apiKey), true)
}

func TestACutTableSaysSo(t *testing.T) {
	cut := tool("rows", json.RawMessage(`{"columns":["n"],"rows":[[1],[2]],"truncated":true,"notes":["Cut after 2 rows; so do not add up these.","Dates are day first."]}`))
	page := written(reportOf(t, reckon.Config{Tools: []reckon.Tool{cut}}, rt.Reply(rt.Call("rows", nil)), rt.Say("Done.")).HTML)
	equal(t, "the caption", strings.Contains(page, ">The first 2 rows; there are more · Dates are day first.<"), true)
}

func TestRetriesCountAndCancelledCallsDoNotWait(t *testing.T) {
	at := func(seconds int) time.Time { return time.Unix(int64(seconds), 0) }
	run := audit.New("a", []record.Entry{
		{Time: at(1), Question: &record.Question{}}, {Time: at(1), Request: &record.Request{}}, {Time: at(2), Reply: &record.Reply{ID: "a", Discarded: "overloaded"}},
		{Time: at(32), Request: &record.Request{}}, {Time: at(33), Reply: &record.Reply{}},
		{Time: at(33), Approval: &record.Approval{Call: record.Call{ID: "a", Tool: "pay"}, State: record.Asked}},
		{Time: at(900), End: &record.End{Status: string(reckon.Cancelled)}},
	}, audit.Options{}).Runs[0]
	equal(t, "time and outline", fmt.Sprint(run.Took, "; ", outline(run)), "32s; 1 discarded; 1 pay:not_run")
}

func TestAFigureLeadsToItsCellAndQuery(t *testing.T) {
	query := tool("query_database", json.RawMessage(`{"columns":["country","revenue"],"rows":[["Peru",12],["USA",328068.4]]}`))
	c := converse(t, reckon.Config{Tools: []reckon.Tool{query}, Verify: reckon.VerifyFlag},
		rt.Reply(rt.Call("query_database", in{"sql": "FROM by_country"})),
		rt.Say("With "+apiKey+", the USA had **$328,068**, a margin of 41.7%. See [it](q3.xlsx) or `q4.xlsx`."))
	must(c.Run(t.Context(), "Go."))
	r := audit.New("a", c.Entries(), audit.Options{})
	for form, page := range map[string]string{"report": written(r.HTML), "answer": written(r.AnswerPage), "fragment": string(must(r.Runs[0].AnswerHTML()))} {
		byID := map[string]string{}
		var links []*html.Node
		for node := range must(html.Parse(strings.NewReader(page))).Descendants() {
			if byID["#"+attribute(node, "id")] = textIn(node); strings.HasPrefix(attribute(node, "class"), "figure") && node.Data == "a" {
				links = append(links, node)
			}
		}
		var got []string
		for _, link := range links {
			got = append(got, textIn(link)+" > "+byID[attribute(link, "href")])
		}
		equal(t, form, got, []string{
			"$328,068 > 328068.4", "41.7% > 41.7% is not traced: no result has it.",
			"it > q3.xlsx is not traced: no call made this file.", "q4.xlsx > q4.xlsx is not traced: no call made this file.",
		})
		equal(t, form+" has the query, the tally and one caveat", []any{strings.Contains(page, "by_country"), strings.Contains(page, "1 of 4 figures traced"), strings.Count(page, "Traced means")}, []any{true, true, 1})
	}
	equal(t, "the text", strings.Contains(written(r.Text), "$328,068: 328068.4 · USA · revenue · from query_database"), true)
}

func attribute(node *html.Node, key string) string {
	for _, a := range node.Attr {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}

func textIn(node *html.Node) (text string) {
	for inner := range node.Descendants() {
		if inner.Type == html.TextNode {
			text += inner.Data
		}
	}
	return text
}
