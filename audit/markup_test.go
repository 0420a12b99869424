package audit_test

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	unsafehtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// tricks are pieces of markup. Each would fetch from site, run a script or steer a terminal.
func tricks(site string) []string {
	return []string{
		`<script>document.title="ran"</script>`, `"><img src="` + site + `/a" onerror=alert(1)>`, "![x](" + site + "/b)", "![x][r]", "\n\n[r]: " + site + "/c\n",
		"[x](javascript:alert(1))", "[x](&#106;avascript:alert(1))", "[x](data:text/html,a)", "[x](//host/a)", "[x](/v1/runs)", "<javascript:alert(1)>",
		"</title></style></pre></code></details>", `<meta http-equiv=refresh content="0;` + site + `/d">`, "\n```\n", "\n````````\n", "\n~~~\n", "`", "\\", "\r", "\n", "\n\n",
		"\x1b]52;c;YQ==\a", "\x1b[2J", "\u009b1m", "\u202e", "\u2066", "&#x202e;", "&#27;", "<!--", "> ", "\n# ", "|", "!", "[", "]", "(", ")", "<", "\t",
	}
}

var inertElements = strings.Fields(`html head body title meta link style header main nav article section div span p b i a h1 h2 h3 h4 h5 h6 ol ul li dl dt dd
	details summary pre code table thead tbody tr th td svg rect img br hr em strong blockquote del`)

// harm returns the first thing in a page that could run, load or reorder something.
func harm(page string) string {
	for node := range must(html.Parse(strings.NewReader(page))).Descendants() {
		if bad := control(node.Data); bad != "" {
			return bad
		}
		if node.Type != html.ElementNode {
			continue
		}
		inHead := node.Parent.Data == "head"
		if !slices.Contains(inertElements, node.Data) || !inHead && slices.Contains([]string{"meta", "link", "style"}, node.Data) {
			return "<" + node.Data + ">"
		}
		for _, a := range node.Attr {
			if strings.HasPrefix(a.Key, "on") || a.Key == "style" || a.Key == "src" && !strings.HasPrefix(a.Val, "data:image/png;") ||
				a.Key == "href" && !inHead && !webLink.MatchString(a.Val) {
				return a.Key + "=" + a.Val
			}
		}
	}
	return ""
}

var webLink = regexp.MustCompile(`^(https?://|mailto:|#)`)

func control(text string) string {
	if i := strings.IndexFunc(text, func(r rune) bool {
		return unicode.IsControl(r) && r != '\n' && r != '\t' || r == '\u202e' || r == '\u2066'
	}); i >= 0 {
		return fmt.Sprintf("%.10q", text[i:])
	}
	return ""
}

// viewer shows Markdown with all its HTML, as the most trusting viewer would.
var viewer = goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(unsafehtml.WithUnsafe()))

func harms(r *audit.Report) string {
	var viewed bytes.Buffer
	must(0, viewer.Convert([]byte(written(r.Markdown)), &viewed))
	aligned := regexp.MustCompile(` style="text-align:\w+"`).ReplaceAllString(viewed.String(), "")
	if all := [3]string{control(written(r.Text)), harm(aligned), harm(written(r.HTML))}; all != [3]string{} {
		return fmt.Sprintf("text, Markdown and HTML have %q", all)
	}
	return ""
}

func TestMarkupStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(tricks("http://127.0.0.1")), 1, 8).Draw(t, "tricks"), "")
		quoted := string(wire.TextBlock(text).Raw[len(`{"type":"text","text":`):])
		quoted = strings.TrimSuffix(quoted, "}")
		input := []byte(`{"sql":` + quoted + `,` + quoted + `:1}`)
		r := audit.New(text, []record.Entry{
			{Question: &record.Question{Text: text, Model: text, Depth: text}}, {Plan: &record.Plan{Text: text, State: text}},
			{Request: &record.Request{Model: text}}, {Reply: &record.Reply{Discarded: text}},
			{Request: &record.Request{Model: text}}, {Reply: &record.Reply{StopReason: text, Blocks: []claude.Block{{Type: claude.TypeThinking, Text: text}, wire.TextBlock("A" + text)}}},
			{Approval: &record.Approval{Call: record.Call{ID: "a" + text, Tool: text, Input: input}, State: record.Asked}},
			{Call: &record.Call{ID: text, Tool: text, Input: input}}, {Call: &record.Call{ID: "b", Parent: text, Tool: text, Input: input}},
			{Result: &record.Result{ID: "b", Parent: text, Tool: text, Text: `{"columns":[` + quoted + `],"rows":[[` + quoted + `]],"notes":` + quoted + `}`}},
			{Result: &record.Result{ID: text, Tool: text, Text: text, Notes: []string{text}, Files: []string{text}}},
			{Note: &record.Note{Topic: text, Text: text}}, {Request: &record.Request{}},
			{Reply: &record.Reply{Blocks: []claude.Block{claude.ParseBlock([]byte(`{"type":"text","text":` + quoted + `,"citations":[{"url":"javascript:a","title":` + quoted + `},{"url":` + quoted + `}]}`))}}},
			{End: &record.End{Status: text, Error: text}},
		}, audit.Options{})
		if found := harms(r); found != "" {
			t.Fatal(found)
		}
	})
}

func TestProse(t *testing.T) {
	for markdown, want := range map[string]string{
		"a <b>c</b> **d**":           "<p>a &lt;b&gt;c&lt;/b&gt; <strong>d</strong></p>",
		"from ~5% to ~7%":            "<p>from ~5% to ~7%</p>",
		"![a](https://example.com/)": `<p><a rel="noreferrer nofollow" href="https://example.com/">Image: a</a></p>`,
		"2*3*4, *a*":                 "<p>2*3*4, <em>a</em></p>",
		"[a](javascript:b)":          "<p>a</p>",
		"```SQL\nselect '<' -- a\n```": `<pre><code><span class="keyword">select</span> <span class="string">&#39;&lt;&#39;</span> ` +
			`<span class="comment">-- a</span>` + "\n</code></pre>",
	} {
		equal(t, markdown, strings.TrimSpace(string(audit.Prose(markdown))), want)
	}
}

func TestTangledProseIsNotParsed(t *testing.T) {
	for _, markdown := range []string{
		strings.Repeat("[a](", 9000), strings.Repeat("1. ", 9000), strings.Repeat("+ ", 9000),
		strings.Repeat("|a", 900) + "\n" + strings.Repeat("|-", 900) + strings.Repeat("\na", 900),
	} {
		equal(t, markdown[:9], string(audit.Prose(markdown)), `<p class="plain">`+markdown+"</p>")
	}
	table := "| a | b |\n|--|--|\n" + strings.Repeat("| **1** | 2 |\n", 1000)
	equal(t, "rows of a long table", strings.Count(string(audit.Prose(table)), "<tr>"), 1001)
}
