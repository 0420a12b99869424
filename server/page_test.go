package server

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
)

// A tab is a page in headless Chromium.
type tab struct {
	t   testing.TB
	ctx context.Context
}

func openTab(t testing.TB) tab {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("install chromium to test the page")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	// Chromium's own sandbox does not start as root, and the page is ours.
	flags := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.NoSandbox, chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(time.Minute))
	ctx, cancel = chromedp.NewExecAllocator(ctx, flags...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return tab{t, ctx}
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

// until waits for a JavaScript expression to be true.
func (p tab) until(expression string) {
	p.t.Helper()
	for deadline := time.Now().Add(40 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if holds, _ := chromedp.Run(p.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")); holds {
			return
		}
	}
	text, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.body.innerText"))
	p.t.Fatalf("never: %s\nThe page shows (%v):\n%s", expression, err, text)
}

// shows waits for a visible element that has the text.
func (p tab) shows(selector, text string) {
	p.t.Helper()
	p.until(fmt.Sprintf(`[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && e.textContent.includes(%q))`, selector, text))
}

func (p tab) types(keys string) { p.t.Helper(); p.do(chromedp.KeyEvent(keys)) }

func (p tab) clicks(selector string) {
	p.t.Helper()
	p.shows(selector, "")
	p.until(`!document.getAnimations().some(a => a instanceof CSSTransition)`)
	p.do(chromedp.Click(selector))
}

func TestPageMainPath(t *testing.T) {
	t.Parallel()
	p := openTab(t)
	const secret = "x9!kQ2-vv81-Lm0z"
	gate, dir := make(chan struct{}), t.TempDir()
	model := reckontest.Start(t,
		reckontest.Reply(reckontest.Think("I will look at the file."), reckontest.Wait(gate), reckontest.Call("read", nil), reckontest.Call("query", `{"sql":"SELECT 1"}`), reckontest.Call("draw", nil)),
		reckontest.Reply(reckontest.Call("pay", `{"to":"ada","password":"`+secret+`"}`), reckontest.Call("pay", `{"to":"eve"}`)),
		reckontest.Say("Tea **sells** best."),
		reckontest.Reply(reckontest.Text("Let me see. "), reckontest.Stall()),
		reckontest.Say("Coffee is next."),
	)
	type sql struct {
		SQL string `json:"sql"`
	}
	query := reckon.NewTool("query", "Queries.", func(context.Context, sql) (string, error) { return `{"columns":["drink"],"rows":[["tea"]]}`, nil })
	var payments atomic.Int32
	s := serve(t, model, options{agent: reckon.Config{Tools: []reckon.Tool{query, maker(dir, "chart.png", picture()), payer(&payments)}}, equip: reader, dir: dir})

	p.do(chromedp.Navigate(s.url))
	p.shows("#sign-in", "Your token")
	p.types("wrong" + kb.Enter)
	p.shows("#sign-in-problem", "not one of this server's")
	p.types(ada + kb.Enter)
	p.shows("#welcome", "Drop a file")

	file := filepath.Join(t.TempDir(), "picked.csv")
	if err := os.WriteFile(file, []byte("drink\ntea\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	p.do(chromedp.SetUploadFiles("#picker", []string{file}))
	p.shows("#attached", "picked.csv")
	p.until(`(d => (d.items.add(new File(["cups\n3\n"], "dropped.csv")), !dispatchEvent(new DragEvent("drop", {dataTransfer: d, cancelable: true}))))(new DataTransfer)`)
	p.shows("#attached", "dropped.csv")
	p.types("What sells best?" + kb.Enter)
	p.shows(".question", "dropped.csv was read as text.")
	p.shows(".draft .thought", "I will look at the file.")
	close(gate)
	p.shows(".call pre", "SELECT 1")
	p.shows(".call td", "tea")
	p.shows(".call .output", `picked.csv="drink"`)

	p.shows(".approval", secret)
	p.clicks(".approval .primary")
	p.until(`document.querySelectorAll(".approval").length === 1`)
	p.do(chromedp.SendKeys(".approval input", "not her"+kb.Enter))
	p.shows(".answer strong", "sells")
	p.until(`document.querySelector(".answer img").naturalWidth === 64`)
	p.shows("#runs", "% cached")
	if got := model.Last().Results; payments.Load() != 1 || !strings.Contains(got[1].Text, "not her") {
		t.Errorf("%d payments, with the results %+v", payments.Load(), got)
	}

	p.clicks("#question")
	p.types("And next?" + kb.Enter)
	p.shows(".draft", "Let me see.")
	p.clicks("#cancel")
	p.shows(".stop", "Cancelled")
	p.clicks(".stop button")
	p.shows(".answer", "Coffee is next.")

	p.clicks("#new")
	p.shows("#welcome", "")
	p.do(chromedp.Reload())
	p.clicks("#runs a")
	p.shows(".answer", "Tea sells best.")
	p.shows(".answer", "Coffee is next.")

	p.until(`window.confirm = () => true`)
	p.clicks("#delete")
	p.until(`document.querySelectorAll(".answer").length === 2 && !document.querySelector("#thread .chip") && document.getElementById("delete").hidden`)
	s.get("/v1/me").is(http.StatusOK, `"stored":0`)

	p.do(chromedp.SendKeys("#question", "Tea, unsent"))
	p.do(chromedp.EmulateViewport(360, 740))
	p.until(`[document.documentElement, document.getElementById("scroller")].every(e => e.scrollWidth <= 360)`)
	p.clicks("#menu")
	p.clicks("#sign-out")
	p.shows("#sign-in", "")
	p.until(`localStorage.length === 0 && !document.body.textContent.includes("Tea") && !document.getElementById("question").value`)
}

func TestPageKeepsTextAsText(t *testing.T) {
	t.Parallel()
	p := openTab(t)
	var reached atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer elsewhere.Close()
	markup := fmt.Sprintf(`"><img id=injected src=%s onerror=alert(1)><script>window.ran=1</script> ![x](%[1]s/x.png) [y](javascript:alert(1))`, elsewhere.URL)
	model := reckontest.Start(t,
		reckontest.Reply(reckontest.Think(markup), reckontest.Text(markup), reckontest.Call("draw", nil), reckontest.Call("pay", map[string]string{"to": markup})),
		reckontest.Say(markup),
	)
	dir := t.TempDir()
	tools := []reckon.Tool{maker(dir, `"><img id=injected>.png`, markup), payer(new(atomic.Int32))}
	s := serve(t, model, options{agent: reckon.Config{Tools: tools}, dir: dir})
	run := s.ask(markup)

	p.do(chromedp.Navigate(s.url + "/#token=" + ada))
	p.clicks("#runs a")
	p.until(`!location.href.includes("token")`)
	const inert = `!window.ran && !document.querySelector("#injected, #app script, a[href^=javascript], img[src^=http]")`
	p.shows(".approval", markup)
	p.until(inert)
	p.clicks(".approval .primary")
	p.shows(".answer", "<script>window.ran=1</script>")
	p.shows(".question", markup)
	p.shows("#runs", "<img id=injected")
	p.until(inert)
	s.get(run+"/report").is(http.StatusOK, "&lt;script&gt;")

	// Should an image ever get through, the policy stops it.
	p.until(`(addEventListener("securitypolicyviolation", () => window.stopped = true), new Image().src = ` + strconv.Quote(elsewhere.URL) + `)`)
	if p.until("window.stopped"); reached.Load() > 0 {
		t.Error("the page reached another server")
	}
}
