package audit_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/internal/chromium"
	rt "github.com/reckon/reckon/reckontest"
)

// inPage opens a page, and returns the value of a script in it.
func inPage[T any](ctx context.Context, page, script string) T {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) }))
	defer site.Close()
	must(0, chromedp.Do(ctx, chromedp.Navigate(site.URL)))
	return must(chromedp.Run(ctx, chromedp.Evaluate[T](script)))
}

func TestPageInChromium(t *testing.T) {
	ctx := chromium.Start(t)
	var page string
	var fetched atomic.Int32
	site := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			fetched.Add(1)
		}
		fmt.Fprint(w, page)
	}))
	hostile := " " + strings.Join(tricks("http://"+site.Listener.Addr().String()), "") + strings.Repeat("W", 300)
	r := analysisReport(t, hostile, hostile, audit.Options{})
	equal(t, "harm", harms(r), "")
	// The policy must hold even if markup did get through.
	page = strings.Replace(written(r.HTML), "</main>", `<script>document.title="ran"</script><img hidden src="/e"></main>`, 1)
	page = strings.ReplaceAll(page, "<details", "<details open")
	site.Start()
	defer site.Close()

	must(0, chromedp.Do(ctx, chromedp.EmulateViewport(360, 800), chromedp.Navigate(site.URL)))
	got := must(chromedp.Run(ctx, chromedp.Evaluate[map[string]any](`({
		ran: document.title == "ran",
		styled: getComputedStyle(document.body).margin == "0px",
		figure: document.querySelector(".answer img").naturalWidth,
		overflows: document.documentElement.scrollWidth > 360,
		shown: ["h1", ".round .thought", ".output", ".answer"].every(s => document.querySelector(s).textContent.includes("<script>")),
	})`)))
	equal(t, "the page", got, map[string]any{"ran": false, "styled": true, "figure": 520.0, "overflows": false, "shown": true})
	equal(t, "requests", fetched.Load(), 0)
}

func TestChartsInChromium(t *testing.T) {
	ctx, entries := chromium.Start(t), longRun(4)
	for i, usd := range []float64{0.01, 0.04, 0.02, 0.03} {
		entries[2+4*i].Reply.Spend.USD = usd
	}
	equal(t, "the bars of cost: height in quarters, colour, place and target", inPage[[]string](ctx, written(audit.New("a", entries, audit.Options{}).HTML), `
		[...document.querySelectorAll(".chart:first-child rect")].map(bar => {
			const box = bar.getBoundingClientRect(), frame = bar.ownerSVGElement.getBoundingClientRect()
			const stands = Math.abs(box.bottom - frame.bottom) < 2 && box.left >= frame.left && box.right <= frame.right && box.width > 5
			const target = document.querySelector(bar.parentNode.href.baseVal + " h3").textContent
			return [Math.round(4 * box.height / frame.height), getComputedStyle(bar).fill != "rgb(0, 0, 0)", stands, target].join(" ")
		})`), []string{"1 true true Round 1", "4 true true Round 2", "2 true true Round 3", "3 true true Round 4"})

	r := folder{}.report(t, "Before. ![Growth](growth.png) After.", []string{"growth.png", "mix.png"})
	must(0, chromedp.Do(ctx, chromedp.EmulateViewport(360, 800)))
	for _, page := range []string{written(r.HTML), written(r.AnswerPage)} {
		equal(t, "the answer's charts: name, width, in the text and on the screen", inPage[[]string](ctx, page, `
			[...document.querySelectorAll(".answer img")].map(img => [img.alt, img.naturalWidth, !!img.closest(".prose"), img.getBoundingClientRect().right <= 360].join(" "))`),
			[]string{"Growth 520 true true", "mix.png 520 false true"})
	}
}

// The browser has undone every escape, so this sees a secret in a tip or a title that a search of the bytes would miss.
func TestRedactionInChromium(t *testing.T) {
	const password = "fish&<chips>'7"
	ctx := chromium.Start(t)
	users := tool("users", json.RawMessage(`{"columns":["name","password","visits"],"rows":[["ann","`+password+`",412]]}`))
	c := converse(t, reckon.Config{Tools: []reckon.Tool{users}, Verify: reckon.VerifyFlag},
		rt.Reply(rt.Call("users", in{"key": apiKey})), rt.Reply(rt.Think("It is "+password), rt.Text("With `"+password+"`, ann has 412.")))
	must(c.Run(t.Context(), "Use "+apiKey))
	for _, raw := range []bool{false, true} {
		r := audit.New("a", c.Entries(), audit.Options{Raw: raw})
		for _, page := range []string{written(r.HTML), written(r.AnswerPage)} {
			all := inPage[string](ctx, page, `document.documentElement.textContent + [...document.querySelectorAll("*")].flatMap(e => [...e.attributes].map(a => a.value))`)
			equal(t, fmt.Sprint("raw ", raw, ": the password, the key, a placeholder and the figure"),
				[]bool{strings.Contains(all, password), strings.Contains(all, "Zx9Qw8"), strings.Contains(all, "[REDACTED_"), strings.Contains(all, "412")}, []bool{raw, raw, !raw, true})
		}
	}
}
