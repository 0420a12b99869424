// Package doctor finds out what works on this machine, by trying it.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/tools/data"
	"github.com/reckon/reckon/tools/market"
	"github.com/reckon/reckon/tools/python"
)

// A State is how well something works.
type State string

// The states.
const (
	Works   State = "works"
	Limited State = "limited" // it is not set up, or works in part
	Broken  State = "broken"
)

// A Finding says how one thing stands and, unless it works, what to do.
type Finding struct {
	Subject string `json:"subject"`
	State   State  `json:"state"`
	Text    string `json:"text"`
}

// Examine runs all the checks at once, and returns their findings in a fixed order.
func Examine(ctx context.Context, s *settings.Settings) []Finding {
	checks := []func(context.Context, *settings.Settings) []Finding{agent, records, queries, scripts, markets}
	found := make([][]Finding, len(checks))
	var all sync.WaitGroup
	for i, check := range checks {
		all.Go(func() { found[i] = check(ctx, s) })
	}
	all.Wait()
	version := Finding{"Version", Works, fmt.Sprintf("reckon %s, built with %s for %s/%s", setup.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)}
	return append([]Finding{version}, slices.Concat(found...)...)
}

// notes is a [setup.Reporter] that keeps the notes.
type notes struct {
	io.Writer
	all []string
}

func (n *notes) Note(text string) { n.all = append(n.all, text) }
func (n *notes) Busy(string)      {}

// agent opens the data and servers of the settings, and has the API count a question.
func agent(ctx context.Context, s *settings.Settings) (found []Finding) {
	said := &notes{Writer: io.Discard}
	kit, err := setup.Open(ctx, s, setup.Options{Report: said})
	if err != nil {
		return []Finding{{"Settings", Broken, err.Error()}}
	}
	defer kit.Close()
	if _, err := reckon.New(kit.Config); err != nil {
		return []Finding{{"Settings", Broken, err.Error()}}
	}
	if len(s.Sources) > 0 || s.MCP != "" {
		text := fmt.Sprintf("the data and servers open, and the model has %d tools", len(kit.ToolNames(ctx)))
		found = append(found, Finding{"Settings", Works, strings.Join(append([]string{text}, said.all...), "\n")})
	}
	if kit.Config.Observe != nil {
		found = append(found, Finding{"Traces", Works, "on, as the OTEL_ variables say; the collector was not tried"})
	}
	return append(found, model(ctx, kit.Config))
}

func model(ctx context.Context, c reckon.Config) Finding {
	name := cmp.Or(c.Model, claude.DefaultModel)
	if p := c.Platform; p != nil && !p.CountTokens {
		return Finding{"Model", Limited, fmt.Sprintf("%s was not tried, since %s has no free request: try reckon ask hello", name, p.Name)}
	}
	c.ServerTools, c.HostedCode, c.Advisor = nil, false, "" // some platforms run these, but cannot count them
	a, err := reckon.New(c)
	if err != nil {
		return Finding{"Model", Broken, err.Error()}
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	counted, err := a.Count(ctx, "Hello")
	refusal, _ := errors.AsType[*claude.Error](err)
	switch {
	case err == nil && dropsTools(ctx, c, counted.InputTokens):
		return Finding{"Model", Limited, name + " is served, but the server leaves the tools out of its prompt, so it can only guess at your data: use a model whose chat template takes tools"}
	case err == nil:
		return Finding{"Model", Works, name + " is served, and your credentials are accepted"}
	case ctx.Err() != nil:
		return Finding{"Model", Broken, "the API gave no answer in 10 seconds: check the network, any proxy, and --base-url"}
	case refusal != nil && refusal.Status == 0 && refusal.Err == nil:
		return Finding{"Model", Limited, err.Error() + "\nreckon demo and reckon tool need no key"}
	case refusal != nil && cannotCount(refusal, c):
		return Finding{"Model", Limited, "the server answers, but it cannot count tokens, so " + name + " was not tried: try reckon ask hello\nIt said: " + refusal.Message}
	}
	return Finding{"Model", Broken, err.Error()}
}

// cannotCount reports whether a refusal may be of counting alone. Many gateways lack
// the route, and Bedrock counts for some models only, under a permission of its own.
func cannotCount(e *claude.Error, c reckon.Config) bool {
	switch e.Status {
	case http.StatusNotFound: // which is also the API's answer to an unknown model or workspace
		return e.Type != "not_found_error" || !claude.Guess(cmp.Or(c.Model, claude.DefaultModel)).IsClaude()
	case http.StatusBadRequest:
		return c.Platform != nil
	case http.StatusForbidden:
		return strings.Contains(e.Message, "bedrock:CountTokens")
	}
	return e.Status == http.StatusMethodNotAllowed || e.Status == http.StatusNotImplemented
}

// dropsTools reports whether a local server counts no more tokens with a further
// tool, as llama.cpp does, without a word, if the model's template has no place for tools.
func dropsTools(ctx context.Context, c reckon.Config, tokens int) bool {
	if claude.Guess(cmp.Or(c.Model, claude.DefaultModel)).IsClaude() {
		return false
	}
	trial := reckon.NewTool("doctor_trial", "Does nothing.", func(context.Context, struct{}) (string, error) { return "", nil })
	trial.Pinned = true
	c.Tools = append(slices.Clip(c.Tools), trial)
	a, err := reckon.New(c)
	if err != nil {
		return false
	}
	counted, err := a.Count(ctx, "Hello")
	return err == nil && counted.InputTokens == tokens
}

func records(ctx context.Context, s *settings.Settings) []Finding {
	if s.Journal == "off" {
		return []Finding{{"Journal", Limited, "off, so runs cannot be listed, shown or resumed"}}
	}
	store, err := setup.OpenJournal(ctx, s.Journal)
	if err != nil {
		return []Finding{{"Journal", Broken, err.Error()}}
	}
	defer store.Close()
	usual, _ := journal.DefaultPath() // if that fails, the journal that has opened is another
	return []Finding{{"Journal", Works, cmp.Or(settings.WithoutPassword(s.Journal), usual)}}
}

func queries(ctx context.Context, _ *settings.Settings) []Finding {
	out, err := trialQuery(ctx)
	switch {
	case err != nil:
		return []Finding{{"SQL", Broken, err.Error()}}
	case !strings.Contains(out.Text, "[[42]]"):
		return []Finding{{"SQL", Broken, "a trial query gave " + out.Text}}
	case len(out.Notes) > 0:
		return []Finding{{"SQL", Limited, strings.Join(out.Notes, "\n")}}
	}
	return []Finding{{"SQL", Works, "files are imported, and queried in a confined process"}}
}

func trialQuery(ctx context.Context) (none reckon.Output, _ error) {
	dir, err := os.MkdirTemp("", "reckon-doctor-")
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "trial.csv")
	if err := os.WriteFile(file, []byte("n\n40\n2\n"), 0o600); err != nil {
		return none, err
	}
	source, err := data.ParseSource(file)
	if err != nil {
		return none, err
	}
	db, err := data.Open(ctx, data.Config{Sources: []data.Source{source}, CacheDir: filepath.Join(dir, "cache")})
	if err != nil {
		return none, err
	}
	defer db.Close()
	a, err := reckon.New(reckon.Config{Tools: []reckon.Tool{db.Tool()}})
	if err != nil {
		return none, err
	}
	return a.CallTool(ctx, "query_database", []byte(`{"sql": "SELECT sum(n) FROM trial"}`))
}

func scripts(ctx context.Context, s *settings.Settings) []Finding {
	if s.Code == "off" || s.Code == "hosted" {
		return []Finding{{"Python", Works, "not needed here, since code is " + s.Code}}
	}
	r, err := setup.CheckPython(ctx, s)
	if r.Confinement == "" && err != nil {
		return []Finding{{"Confinement", Broken, err.Error() + " (--code hosted, --code off, --unconfined)"}}
	}
	confinement := Finding{"Confinement", Works, r.Confinement}
	if s.Unconfined {
		confinement.State = Limited
	}
	return []Finding{interpreter(r, err), confinement}
}

func interpreter(r python.Report, err error) Finding {
	const install = "The first script installs pandas, matplotlib and other packages, a download of about 125 MB; reckon doctor --install does it now"
	if err != nil {
		return Finding{"Python", Broken, err.Error() + "\nInstall uv or Python 3.11, and run reckon doctor --install; or name a Python with RECKON_PYTHON"}
	}
	text := r.Version + " at " + r.Python
	if len(r.Packages) > 0 {
		text += ", with " + strings.Join(r.Packages, ", ")
	}
	switch {
	case r.NeedsInstall:
		return Finding{"Python", Limited, text + "\n" + install}
	case len(r.Missing) > 0:
		return Finding{"Python", Limited, text + "\nIt lacks " + strings.Join(r.Missing, ", ") + ": install them, or unset RECKON_PYTHON to get a pinned set"}
	}
	return Finding{"Python", Works, text}
}

func markets(context.Context, *settings.Settings) []Finding {
	c := market.ConfigFromEnv()
	var missing []string
	if c.AlphaVantageKey == "" {
		missing = append(missing, "ALPHAVANTAGE_API_KEY for prices and ratings")
	}
	if c.SECContact == "" {
		missing = append(missing, "RECKON_SEC_CONTACT, a name and an email address, for filings")
	}
	if len(missing) > 0 {
		return []Finding{{"Markets", Limited, "--tools market needs " + strings.Join(missing, ", and ")}}
	}
	return []Finding{{"Markets", Works, "the key and the contact are set; they were not tried"}}
}
