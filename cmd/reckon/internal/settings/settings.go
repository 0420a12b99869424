// Package settings holds what a user can set, and reads it from flags, the
// environment, an agent file and a recorded run.
//
// A setting is declared once, as a flag. Its variable, its key in an agent file
// and its place in the record all follow from that.
package settings

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/tools/data"
)

// Settings are the values of the flags. A zero value stands for the default.
type Settings struct {
	Sources     []data.Source // of --data, once [Settings.Resolve] has run
	Tools       []string
	MCP         string
	Code        string
	CodeTimeout time.Duration
	ToolTimeout time.Duration
	Python      string
	Unconfined  bool
	Out         string

	Model    string
	Models   string
	BaseURL  string
	Provider string
	System   string
	Advisor  string
	Cache    string

	Depth       string
	Effort      string
	Budget      int
	Ladder      map[string]float64
	MaxThinking int
	Plan        bool

	MaxCost   float64
	MaxRounds int
	MaxTokens int
	TokenCap  int
	Alert     map[string]float64

	Approvals string
	Confirm   []string
	Allow     []string

	Journal string
	Redact  []string
	Secrets []string // names of environment variables
	Raw     bool

	JSON    bool
	Quiet   bool
	Verbose bool

	Agent string

	flags     *pflag.FlagSet
	data      []string
	origins   map[string]origin
	overruled []string         // settings whose variable lost to a flag
	recorded  Record           // of the run that is resumed
	read      []RecordedSource // the sources as this process found them
}

// A Group is a set of flags that a command takes as a whole. Its value is their heading in the help.
type Group string

// The groups.
const (
	Tools     Group = "Data and tools"
	Model     Group = "Model"
	Thinking  Group = "Thinking"
	Limits    Group = "Limits"
	Approvals Group = "Approvals"
	Journal   Group = "Journal"
	Redaction Group = "Redaction"
	Output    Group = "Output"
)

// Agent lists the groups that describe an agent.
var Agent = []Group{Tools, Model, Thinking, Limits, Approvals, Journal, Redaction}

// Marks on a flag, as keys of its annotations.
const (
	groupMark  = "group"
	pathMark   = "path"   // its value may be a path
	actionMark = "action" // it is read from the command line only
)

// Bind declares the flags of the groups, and --agent, on a command's flags.
func Bind(flags *pflag.FlagSet, groups ...Group) *Settings {
	s := &Settings{flags: flags, origins: map[string]origin{}}
	flags.SortFlags = false
	flags.StringVar(&s.Agent, "agent", "", "read settings from this YAML `FILE`")
	for _, g := range groups {
		f := pflag.NewFlagSet(string(g), pflag.ContinueOnError)
		f.SortFlags = false
		s.declare(g, f)
		f.VisitAll(func(flag *pflag.Flag) { mark(flag, groupMark, string(g)) })
		flags.AddFlagSet(f)
	}
	for _, name := range []string{"data", "mcp", "python", "out", "models", "journal"} {
		if flag := flags.Lookup(name); flag != nil {
			mark(flag, pathMark)
		}
	}
	return s
}

func (s *Settings) declare(g Group, f *pflag.FlagSet) {
	switch g {
	case Tools:
		f.StringArrayVar(&s.data, "data", nil, "a `SOURCE` to query: [NAME=]FILE, FOLDER or database URL; repeats")
		f.Var(several(&s.Tools, "json", "market", "web"), "tools", "further built-in `SETS`: json, market, web")
		f.StringVar(&s.MCP, "mcp", "", "use the MCP servers in this JSON `FILE`")
		f.Var(oneOf(&s.Code, "local", "hosted", "off"), "code", "`WHERE` the model's Python runs: local (default), hosted or off")
		f.Var(positive(&s.CodeTimeout), "code-timeout", "the longest `TIME` of a local script (default 2m)")
		f.Var(positive(&s.ToolTimeout), "tool-timeout", "the longest `TIME` of a query or MCP call (default 1m, 2m)")
		f.StringVar(&s.Python, "python", "", "run scripts on this `PYTHON`, and install nothing")
		f.BoolVar(&s.Unconfined, "unconfined", false, "let scripts do all that you can; for a disposable machine")
		f.StringVar(&s.Out, "out", "", "save charts and files in `DIR` (default reckon-out/ID)")
	case Model:
		f.StringVar(&s.Model, "model", "", "the model's `ID` (default "+claude.DefaultModel+")")
		f.StringVar(&s.System, "system", "", "`TEXT` in place of the analyst's system prompt")
		f.StringVar(&s.BaseURL, "base-url", "", "the `URL` of a server of the Messages API")
		f.Var(oneOf(&s.Provider, "anthropic", "bedrock", "vertex", "foundry"), "provider", "`NAME`: anthropic (default), bedrock, vertex or foundry")
		f.StringVar(&s.Advisor, "advisor", "", "a `MODEL` that the model may consult")
		f.Var(oneOf(&s.Cache, "5m", "1h", "off"), "cache", "the prompt cache's `LIFE`: 5m (default), 1h or off")
		f.StringVar(&s.Models, "models", "", "add or change models and prices from this YAML `FILE`")
	case Thinking:
		f.Var(Depths(&s.Depth), "depth", "`DEPTH`: auto (default), off, quick, standard, deep or maximum")
		f.BoolVar(&s.Plan, "plan", false, "write a plan first, to accept, edit or reject")
		f.Var(oneOf(&s.Effort, "low", "medium", "high", "xhigh", "max"), "effort", "an exact `LEVEL`: low, medium, high, xhigh or max")
		f.Var(positive(&s.Budget), "budget", "an exact budget of thinking `TOKENS`")
		f.Var(pairs(&s.Ladder, "quick", "standard", "deep", "maximum"), "ladder", "the depths' budgets, as `PAIRS` such as quick=1500,deep=16000")
		f.Var(positive(&s.MaxThinking), "max-thinking", "the largest budget, in `TOKENS` (default 128000)")
	case Limits:
		f.Var(positive(&s.MaxCost), "max-cost", "the most that a run may spend, in `USD` (default 5)")
		f.Var(positive(&s.MaxRounds), "max-rounds", "ask for a last answer after `N` replies (default 20)")
		f.Var(positive(&s.MaxTokens), "max-tokens", "the most `TOKENS` in one reply (default: by the depth)")
		f.Var(positive(&s.TokenCap), "token-cap", "the most `TOKENS` of a run with no known price (default 2000000)")
		f.Var(pairs(&s.Alert, "usd", "thinking", "rounds"), "alert", "warn past these `PAIRS`, such as usd=1,thinking=20000,rounds=10")
	case Approvals:
		f.Var(oneOf(&s.Approvals, "ask", "allow", "deny"), "approvals", "`HOW` to decide on calls: ask (default), allow or deny")
		f.StringSliceVar(&s.Confirm, "confirm", nil, "`TOOLS` whose calls need approval; * matches any text")
		f.StringSliceVar(&s.Allow, "allow", nil, "`TOOLS` whose calls need none; * matches any text")
	case Journal:
		f.StringVar(&s.Journal, "journal", "", "`WHERE` runs are recorded: a file, a PostgreSQL URL or off (default: your data folder)")
	case Redaction:
		f.StringArrayVar(&s.Redact, "redact", nil, "also hide what this `REGEXP` matches; repeats")
		f.StringSliceVar(&s.Secrets, "secret", nil, "keep the values of these environment `VARIABLES` out of everything")
		f.BoolVar(&s.Raw, "raw", false, "show thinking, calls and errors without redaction")
	case Output:
		f.BoolVar(&s.JSON, "json", false, "print the result as JSON")
		f.BoolVarP(&s.Quiet, "quiet", "q", false, "show warnings, but no progress")
		f.BoolVarP(&s.Verbose, "verbose", "v", false, "show all thinking, code and results")
	}
}

// Actions marks flags that say what to do this once. They have no variable and no key in an agent file.
func Actions(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		mark(flags.Lookup(name), actionMark)
	}
}

// IsSetting reports whether a flag has a variable and a key in an agent file.
func IsSetting(flag *pflag.Flag) bool {
	return !marked(flag, actionMark) && flag.Name != "help" && flag.Name != "version"
}

// GroupOf returns a flag's group, or "" for one that is a command's own.
func GroupOf(flag *pflag.Flag) Group {
	if marked(flag, groupMark) {
		return Group(flag.Annotations[groupMark][0])
	}
	return ""
}

func mark(flag *pflag.Flag, key string, values ...string) {
	if flag.Annotations == nil {
		flag.Annotations = map[string][]string{}
	}
	flag.Annotations[key] = values
}

func marked(flag *pflag.Flag, key string) bool {
	_, ok := flag.Annotations[key]
	return ok
}
