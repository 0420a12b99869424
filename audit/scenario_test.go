package audit_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/journal"
	rt "github.com/reckon/reckon/reckontest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// converse returns a new conversation with a scripted model.
func converse(t testing.TB, cfg reckon.Config, turns ...rt.Turn) *reckon.Conversation {
	cfg.BaseURL, cfg.Depth, cfg.RetryDelay = rt.Start(t, turns...).URL, reckon.Deep, time.Millisecond
	return must(reckon.New(cfg)).NewConversation()
}

// reportOf runs one question, and returns its report.
func reportOf(t testing.TB, cfg reckon.Config, turns ...rt.Turn) *audit.Report {
	c := converse(t, cfg, turns...)
	must(c.Run(t.Context(), "Go."))
	return audit.New(c.ID(), c.Entries(), audit.Options{})
}

func tool(name string, result any) reckon.Tool {
	return reckon.Tool{Name: name, Description: "A tool.", Schema: json.RawMessage(`{"type":"object"}`),
		Run: func(context.Context, json.RawMessage) (any, error) { return result, nil }}
}

func written(write func(io.Writer) error) string {
	var out strings.Builder
	if err := write(&out); err != nil {
		panic(err)
	}
	return out.String()
}

func forms(r *audit.Report) map[string]string {
	return map[string]string{"text": written(r.Text), "markdown": written(r.Markdown), "html": written(r.HTML), "json": string(must(json.Marshal(r)))}
}

func barChart() []byte {
	picture := image.NewRGBA(image.Rect(0, 0, 520, 220))
	draw.Draw(picture, picture.Rect, image.White, image.Point{}, draw.Src)
	for i, height := range []int{180, 140, 95, 60} {
		draw.Draw(picture, image.Rect(40+i*115, 200-height, 130+i*115, 200), image.NewUniform(color.RGBA{70, 130, 180, 255}), image.Point{}, draw.Src)
	}
	var out bytes.Buffer
	_ = png.Encode(&out, picture)
	return out.Bytes()
}

type in = map[string]any

// analysis records a conversation with most of what a report can show. Its
// second run awaits approval. What the model says ends with said, and all other
// text from outside with rest.
func analysis(t testing.TB, said, rest string) (*journal.Store, string) {
	store := must(journal.Open(t.Context(), filepath.Join(t.TempDir(), "journal.db")))
	t.Cleanup(func() { store.Close() })

	checker := must(reckon.New(reckon.Config{
		Journal: store, Depth: reckon.Deep, Tools: []reckon.Tool{tool("ledger", "Total booked: 4,182,310.55"+rest)},
		BaseURL: rt.Start(t,
			rt.Reply(rt.Think("The ledger has the booked total."+rest).Tokens(70), rt.Call("ledger", in{"year": 2026})),
			rt.Say("The ledger agrees."+said)).URL,
	}))
	python := tool("run_python_code", nil)
	python.Describe = func([]reckon.Tool, int) string { return "Runs code." }
	python.Run = func(ctx context.Context, _ json.RawMessage) (any, error) {
		for _, currency := range []string{"EUR", "JPY", "BRL"} {
			must(reckon.ScopeOf(ctx).Call(ctx, "exchange_rate", must(json.Marshal(in{"currency": currency + rest}))))
		}
		return reckon.Output{
			Text: "region    growth\nEMEA       0.214\nAPAC       0.087" + rest, Notes: []string{"2 dates were read as day first." + rest},
			Attachments: []reckon.Attachment{{Data: barChart()}}, Files: []string{"reckon-out/growth.png" + said},
		}, nil
	}
	query := tool("query_database", nil)
	query.Run = func(_ context.Context, input json.RawMessage) (any, error) {
		if bytes.Contains(input, []byte("amt")) {
			return nil, errors.New(`column "amt" does not exist. Did you mean "amount"?` + rest)
		}
		return in{"columns": []string{"region" + rest, "orders", "revenue"}, "truncated": false, "rows": [][]any{
			{"EMEA" + rest, 4120, 1733020.5}, {"Americas", 3980, 1402118.05}, {"APAC", 2211, json.Number("9007199254740993")}, {nil, 12, 940}}}, nil
	}
	email := tool("send_email", "sent")
	email.NeedsApproval = func(json.RawMessage) bool { return true }

	c := converse(t, reckon.Config{Journal: store, Tools: []reckon.Tool{query, python, email, tool("exchange_rate", in{"usd": 1.08}), checker.AsTool("checker", "Checks a figure.")}},
		rt.Reply(
			rt.Think(strings.Repeat("The question compares regions over two years, so I need revenue by region and year, net of refunds. ", 4)+rest).Tokens(640),
			rt.Text("I'll start with revenue by **region**."+said),
			rt.Call("query_database", in{"sql": "SELECT region, sum(amt) FROM orders GROUP BY 1" + rest})),
		rt.Fail(529, "Overloaded"+rest),
		rt.Reply(
			rt.Think("The column is called amount."+rest).Tokens(90),
			rt.Call("query_database", in{"database": "shop", "sql": "-- Refunds are negative rows\nSELECT region, count(*) AS orders, round(sum(amount), 2) AS revenue\nFROM orders\nWHERE placed >= '2026-01-01'\nGROUP BY region ORDER BY 3 DESC" + rest}),
			rt.Call("checker", in{"task": "Check the total against the ledger." + rest})),
		rt.Reply(
			rt.Think("Amounts are in local currency. I'll convert them, then plot."+rest).Tokens(310),
			rt.Call("run_python_code", in{"code": "import matplotlib.pyplot as plt\n\n# One rate for each currency\nrates = {c: await exchange_rate(currency=c) for c in (\"EUR\", \"JPY\", \"BRL\")}\nplt.bar(df.region, df.growth * 100)" + rest})),
		rt.Reply(
			rt.Think("EMEA leads by a wide margin."+rest).Tokens(120),
			rt.Text("**EMEA grew fastest**, by 21.4% at constant exchange rates.\n\n| Region | Revenue | Growth |\n|---|--:|--:|\n| EMEA | $1,733,021 | 21.4% |\n| Americas | $1,402,118 | 12.9% |\n| APAC | $1,046,232 | 8.7% |\n\n- 12 orders have no `region`, and are left out.\n- The total agrees with [the ledger](https://example.com/ledger)."+said)),
		rt.Reply(rt.Call("send_email", in{"to": "finance@example.com", "subject": "Growth by region" + rest}).ID("toolu_mail")),
	)
	must(c.Run(t.Context(), "Which region grew fastest in 2026, and by how much?"+rest))
	must(c.Run(t.Context(), "Send that to finance."+rest))
	return store, c.ID()
}

func analysisReport(t testing.TB, said, rest string, opts audit.Options) *audit.Report {
	store, id := analysis(t, said, rest)
	return must(audit.Load(t.Context(), store, id, opts))
}
