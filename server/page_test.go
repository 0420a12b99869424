package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
)

const password = "x9!kQ2-vv81-Lm0z"

// A story is the main path: a question about files, two approvals, an answer with a chart, and a follow-up that is stopped.
type story struct {
	*site
	model    *reckontest.Server
	gate     chan struct{} // lets the first reply go on from its thinking
	payments atomic.Int32
}

func newStory(t *testing.T, journal string) *story {
	s, dir := &story{gate: make(chan struct{})}, t.TempDir()
	s.model = reckontest.Start(t,
		reckontest.Reply(reckontest.Think("I will look at the file."), reckontest.Wait(s.gate), reckontest.Call("read", nil), reckontest.Call("query", `{"sql":"SELECT 1"}`), reckontest.Call("draw", nil)),
		reckontest.Reply(reckontest.Call("pay", `{"to":"ada","password":"`+password+`"}`), reckontest.Call("pay", `{"to":"eve"}`)),
		reckontest.Say("Tea **sells** best, by a long way.\n\n| Drink | Growth |\n|---|--:|\n| Tea | +4.5% |"),
		reckontest.Reply(reckontest.Text("Let me see. "), reckontest.Stall()),
		reckontest.Say("Coffee is next."),
	)
	tools := []reckon.Tool{querier(t, 900), maker(dir, "chart.png", picture()), payer(&s.payments)}
	s.site = serve(t, s.model, options{agent: reckon.Config{Tools: tools}, equip: reader, catalog: fileNames, dir: dir, journal: journal})
	return s
}

func (s *story) checkDecisions() {
	if got := s.model.Requests()[2].Results; s.payments.Load() != 1 || !strings.Contains(got[1].Text, "not her") {
		s.t.Errorf("%d payments, with the results %+v", s.payments.Load(), got)
	}
}

// behind returns the site as it is seen through a proxy with TLS, which calls hold before it passes a request on.
func (s site) behind(hold func(*http.Request) (pass bool)) *site {
	target, _ := url.Parse(s.url)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !hold(r) {
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, r)
	}))
	web.EnableHTTP2 = true
	web.StartTLS()
	s.t.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
	})
	s.url = web.URL
	return &s
}

func TestPageByKeyboardAlone(t *testing.T) {
	t.Parallel()
	s := newStory(t, "")
	p := openTab(t)
	p.do(chromedp.Navigate(s.url))
	p.shows("#sign-in", "Your token")
	p.types("wrong" + kb.Enter)
	p.shows("#sign-in-problem", "not one of this server's")
	p.audits("sign-in")
	p.types(ada + kb.Enter)
	p.shows("#welcome", "Drop a file")
	p.picks("#attach", "", fileOf(t, "sales.csv", "drink\ntea\n"))
	p.shows("#attached", "sales.csv")
	p.types("What sells best?")
	p.audits("welcome")
	p.types(kb.Enter)
	p.shows(".question", "sales.csv was read as text.")
	p.shows(".draft .thought", "I will look at the file.")
	p.audits("thinking")
	close(s.gate)

	p.shows(".approval", password)
	p.audits("approvals")
	p.presses("button", "Approve")
	p.lacks(".approval", password)
	p.tabsTo(".approval input", "")
	p.types("not her" + kb.Enter)
	p.shows(".answer strong", "sells")
	s.checkDecisions()
	p.presses("button", "Copy the answer")
	p.hasCopied("Tea **sells** best")
	p.presses(".answer button", "Copy table")
	p.hasCopied("Drink\tGrowth\nTea\t+4.5%")
	p.audits("answer")

	p.presses("#data", "")
	p.shows("#panel", "sales.csv has no header.")
	p.shows("#panel", "Revenue is net of returns.")
	p.audits("data")
	p.types(kb.Escape)

	p.asks("/And next?")
	p.shows(".draft", "Let me see.")
	p.presses("#cancel", "")
	p.shows(".stop", "Stopped")
	p.shows(".so-far", "Let me see.")
	p.audits("stopped")
	p.presses(".stop button", "Go on")
	p.shows(".answer", "Coffee is next.")

	p.presses("#more", "")
	p.audits("menu")
	p.presses("#rename", "")
	p.shows("#renaming", "")
	p.audits("renaming")
	p.types("Drinks" + kb.Enter)
	p.shows("#conversations", "Drinks")
	p.presses("#more", "")
	p.presses("#pin", "")
	p.shows("#conversations", "Pinned")
	p.tabsTo("#search", "")
	p.types("juice")
	p.shows("#none", "No conversation")
	p.types(strings.Repeat(kb.Backspace, 5) + "coffee")
	p.shows("#conversations .match", "And next?")
	p.audits("search")

	p.presses("#more", "")
	p.presses("#delete", "")
	p.shows("#deleting", "")
	p.audits("deleting")
	p.presses("#deleting button", "Delete")
	p.shows("#welcome", "")
	p.lacks("#conversations", "Drinks")
	s.get("/v1/me").is(http.StatusOK, `"stored":0`)
}

func TestPageByMouseOnPostgreSQLBehindTLS(t *testing.T) {
	t.Parallel()
	s := newStory(t, inPostgres(t))
	secure := s.behind(func(*http.Request) bool { return true })
	p := openTab(t)
	p.opens(secure)
	p.drops("#welcome", fileOf(t, "sales.csv", "drink\ntea\n"))
	p.shows("#attached", "sales.csv")
	p.types("What sells best?")
	x, y := p.middle("#send", "")
	p.do(chromedp.MouseClickXY(x, y))
	p.shows(".draft .thought", "I will look at the file.")
	p.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2))) // the second click of a slow double click
	close(s.gate)
	p.shows(".call pre", "SELECT 1")
	p.shows(".call td", "tea")
	p.shows(".approval", "eve")
	p.clicks(".call button", "CSV")
	if got := p.saved("What sells best.csv"); !strings.HasSuffix(got, "drink 899,899,\n") {
		t.Errorf("the query's table: %.200q", got)
	}
	p.shows(".call .output", `sales.csv="drink"`)

	p.clicks(".approval:last-child input", "")
	p.types("not her")
	p.clicks("button", "Approve")
	p.lacks(".approval", password)
	p.holds(".approval input", "not her")
	p.clicks("button", "Deny")
	p.until(`document.querySelector(".answer img")?.naturalWidth === 64`)
	s.checkDecisions()

	x, y = p.middle(".answer strong", "sells")
	p.do(chromedp.DragAndDropXY(x, y, x+300, y, 5))
	p.until(`getSelection().toString().includes("best, by a long way")`)
	p.clicks(".answer button", "Excel")
	p.saved("What sells best.xlsx")
	p.clicks(".question .chip", "sales.csv")
	p.saved("sales.csv")
	p.clicks("#more", "")
	p.clicks("#report", "")
	p.saved("What sells best.report.html")
	p.clicks("#more", "")
	p.clicks("#answer-page", "")
	p.saved("What sells best.html")
	p.clicks("#more", "")
	p.clicks("#notebook", "")
	p.saved("What sells best.zip")

	p.clicks("#question", "")
	p.asks("And next?")
	p.shows(".draft", "Let me see.")
	p.clicks("#cancel", "")
	p.clicks(".stop button", "Go on")
	p.shows(".answer", "Coffee is next.")
	p.clicks("#new", "")
	p.shows("#welcome", "")
	p.do(chromedp.Reload())
	p.clicks("#conversations a", "What sells best?")
	p.shows(".answer", "Coffee is next.")

	p.clicks("#more", "")
	p.clicks("#delete-files", "")
	p.clicks("#deleting-files button", "Delete")
	p.until(`document.querySelectorAll(".answer").length === 2 && !document.querySelector("#thread .chip")`)
	s.get("/v1/me").is(http.StatusOK, `"stored":0`)

	p.do(chromedp.EmulateViewport(360, 740))
	p.clicks("#menu", "")
	p.middle("#sign-out", "")
	p.photograph("side-light-360")
	p.clicks("#sign-out", "")
	p.shows("#sign-in", "")
}

func TestPageInFirefox(t *testing.T) {
	t.Parallel()
	firefox, err := exec.LookPath("firefox-esr")
	if err != nil || nodePackage("puppeteer-core") == "" {
		t.Skip("install firefox-esr, and set RECKON_TEST_NODE to a node_modules folder that has puppeteer-core")
	}
	s := newStory(t, "")
	close(s.gate)
	script := exec.CommandContext(t.Context(), "node", "testdata/firefox.cjs", firefox, s.url, ada, fileOf(t, "sales.csv", "drink\ntea\n"))
	script.Env = append(os.Environ(), "NODE_PATH="+os.Getenv("RECKON_TEST_NODE"), "HOME="+t.TempDir())
	if out, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	s.checkDecisions()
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
	p.clicks("#conversations a", "")
	p.until(`!location.href.includes("token")`)
	const inert = `!window.ran && !document.querySelector("#injected, #app script, a[href^=javascript], img[src^=http]")`
	p.shows(".approval", markup)
	p.until(inert)
	p.clicks("button", "Approve")
	p.shows(".answer", "<script>window.ran=1</script>")
	p.shows(".question", markup)
	p.shows("#conversations", "<img id=injected")
	p.until(inert)
	s.get(run+"/report").is(http.StatusOK, "&lt;script&gt;")

	// Should an image ever get through, the policy stops it.
	p.until(`(addEventListener("securitypolicyviolation", () => window.stopped = true), new Image().src = ` + strconv.Quote(elsewhere.URL) + `)`)
	if p.until("window.stopped"); reached.Load() > 0 {
		t.Error("the page reached another server")
	}
}
