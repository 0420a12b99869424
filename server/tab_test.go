package server

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// A tab is a page in headless Chromium. It is worked only by the events of a real keyboard and mouse; scripts only look.
type tab struct {
	t         testing.TB
	ctx       context.Context
	downloads string
}

func openTab(t testing.TB) tab {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("install chromium to test the page")
	}
	downloads := t.TempDir()
	flags := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WSURLReadTimeout(ample), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.IgnoreCertErrors)
	if os.Geteuid() == 0 { // as whom Chromium's own sandbox does not start
		flags = append(flags, chromedp.NoSandbox)
	}
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), flags...)
	t.Cleanup(cancel)
	p := tab{t, ctx, downloads}.another()
	_, err = chromedp.CallBrowser(p.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads})
	p.must(err)
	_, err = chromedp.CallBrowser(p.ctx, browser.SetPermission, browser.SetPermissionParams{Permission: &browser.PermissionDescriptor{Name: "clipboard-read"}, Setting: "granted"})
	p.must(err)
	return p
}

// another opens a second window of the same browser.
func (p tab) another() tab {
	ctx, cancel := chromedp.NewContext(p.ctx, chromedp.WithNewWindow(true))
	p.t.Cleanup(cancel)
	p.ctx = ctx
	p.do(chromedp.EmulateViewport(1280, 860))
	command(p, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	return p
}

func (p tab) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	p.must(chromedp.Do(p.ctx, steps...))
}

func command[P, R any](p tab, name cdp.Command[P, R], params P) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, name, params)
	p.must(err)
}

// read returns the value of a JavaScript expression, or of its promise.
func read[T any](p tab, expression string) T {
	p.t.Helper()
	v, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	p.must(err)
	return v
}

// opens signs in to a site by its link.
func (p tab) opens(s *site) {
	p.t.Helper()
	p.do(chromedp.Navigate(s.url + "/#token=" + s.token))
	p.shows("#welcome", "")
}

// until waits for a JavaScript expression to be true.
func (p tab) until(expression string) {
	p.t.Helper()
	for deadline := time.Now().Add(ample); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if holds, _ := chromedp.Run(p.ctx, chromedp.Evaluate[bool]("(async () => Boolean("+expression+"))()", chromedp.EvalAwaitPromise)); holds {
			return
		}
	}
	p.photograph("failure-" + p.t.Name())
	p.t.Fatalf("never: %s\nThe page shows:\n%s", expression, read[string](p, "document.body.innerText"))
}

// find is the expression for the first visible element that has the text.
func find(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].find(e => e.checkVisibility({visibilityProperty: true}) && e.textContent.includes(%q))`, selector, text)
}

func (p tab) shows(selector, text string) { p.t.Helper(); p.until(find(selector, text)) }
func (p tab) lacks(selector, text string) { p.t.Helper(); p.until("!" + find(selector, text)) }

// types sends each character with its key, as a keyboard does, so that a handler that takes the key also stops the character.
func (p tab) types(keys string) {
	p.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := *events[0], *events[len(events)-1]
		down.Text = events[1].Text
		command(p, input.DispatchKeyEvent, down)
		command(p, input.DispatchKeyEvent, up)
	}
}

// asks types in the box to ask in, and presses Enter once that sends. It does not while the last message is on its way.
func (p tab) asks(keys string) {
	p.t.Helper()
	p.types(keys)
	p.shows("#send:enabled", "")
	p.types(kb.Enter)
}

// holds waits for a field to have a value.
func (p tab) holds(selector, value string) {
	p.t.Helper()
	p.until(fmt.Sprintf(`document.querySelector(%q).value === %q`, selector, value))
}

// middle returns where an element is, once it is in sight, at rest and not covered.
func (p tab) middle(selector, text string) (x, y float64) {
	p.t.Helper()
	p.until(`await (async e => {
		const at = () => (r => [r.x + r.width / 2, r.y + r.height / 2])(e.getBoundingClientRect());
		if (!e.contains(document.elementFromPoint(...at()))) e.scrollIntoView({block: "center"});
		window.place = at();
		await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
		return String(place) === String(at()) && e.contains(document.elementFromPoint(...place)) && !document.getAnimations().some(a => a instanceof CSSTransition);
	})(` + find(selector, text) + `)`)
	at := read[[]float64](p, "place")
	return at[0], at[1]
}

func (p tab) clicks(selector, text string) {
	p.t.Helper()
	p.do(chromedp.MouseClickXY(p.middle(selector, text)))
}

// tabsTo presses Tab until an element has the focus.
func (p tab) tabsTo(selector, text string) {
	p.t.Helper()
	p.shows(selector, text)
	for range 100 {
		if read[bool](p, "document.activeElement === "+find(selector, text)) {
			return
		}
		p.types(kb.Tab)
	}
	p.t.Fatalf("Tab does not reach %s %q", selector, text)
}

// presses reaches a button or a link by the keyboard, and presses Enter.
func (p tab) presses(selector, text string) {
	p.t.Helper()
	p.tabsTo(selector, text)
	p.types(kb.Enter)
}

// drops drags files from the desktop onto an element.
func (p tab) drops(selector string, paths ...string) {
	p.t.Helper()
	x, y := p.middle(selector, "")
	for _, step := range []input.DispatchDragEventType{"dragEnter", "dragOver", "drop"} {
		command(p, input.DispatchDragEvent, input.DispatchDragEventParams{Type: step, X: x, Y: y, Data: &input.DragData{Items: []*input.DragDataItem{}, Files: paths, DragOperationsMask: 1}})
	}
}

// picks presses a button that opens the file chooser, and chooses files in it.
func (p tab) picks(selector, text string, paths ...string) {
	p.t.Helper()
	command(p, page.SetInterceptFileChooserDialog, page.SetInterceptFileChooserDialogParams{Enabled: true})
	p.tabsTo(selector, text)
	_, err := chromedp.Run(p.ctx, chromedp.WaitEvent(page.FileChooserOpened, nil, chromedp.KeyEvent(kb.Enter)))
	p.must(err)
	p.do(chromedp.SetUploadFiles("#picker", paths))
}

func (p tab) hasCopied(text string) {
	p.t.Helper()
	p.until(fmt.Sprintf(`(await navigator.clipboard.readText()).includes(%q)`, text))
}

// saved returns the content of a download.
func (p tab) saved(name string) string {
	p.t.Helper()
	var content []byte
	eventually(p.t, name+" is saved", func() bool {
		content, _ = os.ReadFile(filepath.Join(p.downloads, name))
		return len(content) > 0
	})
	return string(content)
}

// fileOf writes a file for the browser to upload.
func fileOf(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// nodePackage returns the path of a file of an npm package that CI installs, or "".
func nodePackage(name string) string {
	path := filepath.Join(os.Getenv("RECKON_TEST_NODE"), name)
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

// audits checks the page as it stands with axe: on a desktop in light, and at 360 px in dark. RECKON_FULL adds the other two.
func (p tab) audits(state string) {
	p.t.Helper()
	axe, err := os.ReadFile(nodePackage("axe-core/axe.min.js"))
	if err != nil {
		p.t.Log("accessibility is not checked: set RECKON_TEST_NODE to a node_modules folder that has axe-core")
		return
	}
	if !read[bool](p, `"axe" in window`) {
		read[bool](p, string(axe)+";true")
	}
	type look struct {
		scheme string
		width  int64
	}
	looks := []look{{"light", 360}, {"dark", 1280}, {"dark", 360}, {"light", 1280}}
	if os.Getenv("RECKON_FULL") == "" {
		looks = looks[2:]
	}
	for _, l := range looks {
		p.do(chromedp.EmulateViewport(l.width, map[int64]int64{360: 740, 1280: 860}[l.width]))
		command(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
			{Name: "prefers-color-scheme", Value: l.scheme}, {Name: "prefers-reduced-motion", Value: "reduce"},
		}})
		name := fmt.Sprintf("%s-%s-%d", state, l.scheme, l.width)
		for _, fault := range read[[]string](p, `axe.run({resultTypes: ["violations"]}).then(r => r.violations.flatMap(v => v.nodes.map(n => v.id + " at " + n.target + ": " + n.failureSummary)))`) {
			p.t.Errorf("%s: %s", name, fault)
		}
		if read[bool](p, `[...document.querySelectorAll("html, #scroller, .tools, dialog")].some(e => e.scrollWidth > e.clientWidth)`) {
			p.t.Errorf("%s is wider than the screen", name)
		}
		p.photograph(name)
	}
}

// photograph saves a screenshot in the folder that RECKON_SCREENSHOTS names, if any.
func (p tab) photograph(name string) {
	if dir := os.Getenv("RECKON_SCREENSHOTS"); dir != "" {
		picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		p.must(err)
		p.must(os.WriteFile(filepath.Join(dir, filepath.Base(name)+".png"), picture, 0o600))
	}
}
