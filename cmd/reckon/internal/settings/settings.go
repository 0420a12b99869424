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
	"github.com/reckon/reckon/cloud"
	"github.com/reckon/reckon/tools/data"
)

// Settings are the values of the flags. A zero value stands for the default.
type Settings struct {
	Sources     []data.Source // of --data, once [Settings.Resolve] has run
	Data        *data.DB      // of Sources, once they are open
	NoModel     bool          // only tools are called, so nothing that needs the API is prepared
	NoTables    bool          // only the JSON tools will read them, so nothing is imported
	Encoding    string
	Tools       []string
	MCP         string
	Code        string
	CodeTimeout time.Duration
	ToolTimeout time.Duration
	Python      string
	Unconfined  bool
	Out         string

	Interpreters int
	Context      []string // paths
	Skills       []string
	Definitions  string

	Model    string
	Fallback []string
	Models   string
	BaseURL  string
	Provider string
	System   string
	Advisor  string
	AskModel string
	Cache    string
	Threads  string
	Verify   string

	Workspace    string
	StallTimeout time.Duration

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
	Patience  time.Duration // negative for none
	Alert     map[string]float64

	Approvals string
	Confirm   []string
	Allow     []string

	Journal string
	Redact  []string
	Secrets []string // names of environment variables
	Raw     bool

	Log     string
	JSON    bool
	Quiet   bool
	Verbose bool

	Agent string

	flags     *pflag.FlagSet
	data      []string
	origins   map[string]Origin
	overruled []string         // settings whose variable lost to a flag
	recorded  record           // of the run that is resumed
	read      []recordedSource // the sources as this process found them
}

// A Group is a set of flags that a command takes as a whole. Its value is their heading in the help.
type Group string

// The groups.
const (
	Tools     Group = "Data and tools"
	Code      Group = "Code"
	Model     Group = "Model"
	Thinking  Group = "Thinking"
	Limits    Group = "Limits"
	Approvals Group = "Approvals"
	Journal   Group = "Journal"
	Secrets   Group = "Secrets"
	Redaction Group = "Redaction"
	Logs      Group = "Logs"
	Output    Group = "Output"
)

// Agent lists the groups that describe an agent.
var Agent = []Group{Tools, Code, Model, Thinking, Limits, Approvals, Journal, Secrets, Redaction, Logs}

// Depths lists the values of --depth.
var Depths = []string{"auto", "off", "quick", "standard", "deep", "maximum"}

// Marks on a flag, as keys of its annotations.
const (
	groupMark      = "group"
	pathMark       = "path"       // its value may be a path
	actionMark     = "action"     // it is read from the command line only
	additiveMark   = "additive"   // it is a list that protects, so the values from all places add up
	unrecordedMark = "unrecorded" // a resumed run does not take it from the record
)

// Bind declares the flags of the groups, and --agent, on a command's flags.
func Bind(flags *pflag.FlagSet, groups ...Group) *Settings {
	s := &Settings{flags: flags, origins: map[string]Origin{}}
	flags.SortFlags = false
	flags.StringVar(&s.Agent, "agent", "", "`FILE` read settings from this YAML file")
	for _, g := range groups {
		f := pflag.NewFlagSet(string(g), pflag.ContinueOnError)
		f.SortFlags = false
		s.declare(g, f)
		f.VisitAll(func(flag *pflag.Flag) { annotate(flag, groupMark, string(g)) })
		flags.AddFlagSet(f)
	}
	return s
}

// declare starts each usage with the name of its value in back quotes, which the help moves beside the flag.
func (s *Settings) declare(g Group, f *pflag.FlagSet) {
	switch g {
	case Tools:
		f.StringArrayVar(&s.data, "data", nil, "`SOURCE` a file, folder, quoted pattern, database URL or - for standard input, after NAME= to name it; repeats")
		f.StringVar(&s.Encoding, "encoding", "", "`NAME` the encoding of text files, such as gbk or windows-1251 (default: detected)")
		f.Var(several(&s.Tools, "json", "market", "web"), "tools", "`SETS` further built-in tools: json, market, web")
		f.StringArrayVar(&s.Skills, "skills", nil, "`DIR` a folder of Agent Skills; repeats")
		f.StringVar(&s.MCP, "mcp", "", "`FILE` use the MCP servers in this JSON file")
		f.Var(Positive(&s.ToolTimeout), "tool-timeout", "`TIME` stop a call after this long (default 2m; 1m for a query)")
		mark(f, pathMark, "data", "skills", "mcp")
		mark(f, unrecordedMark, "data") // the sources have a place of their own there
	case Code:
		f.Var(oneOf(&s.Code, "local", "hosted", "off"), "code", "`WHERE` where the model's Python runs: local (default), hosted or off")
		f.Var(Positive(&s.CodeTimeout), "code-timeout", "`TIME` stop a local script after this long (default 2m)")
		f.StringVar(&s.Python, "python", "", "`PATH` run scripts on this Python, and install nothing")
		f.Var(Positive(&s.Interpreters), "interpreters", "`N` the most Python interpreters at once (default: by the machine's memory)")
		f.StringVar(&s.AskModel, "ask-model", "", "`ID` the cheap model that scripts may ask, or off (default claude-haiku-5-5)")
		f.BoolVar(&s.Unconfined, "unconfined", false, "let scripts do all that you can; only for a disposable machine")
		f.StringVar(&s.Out, "out", "", "`DIR` save charts and files here (default reckon-out/ID)")
		mark(f, pathMark, "python", "out")
		mark(f, unrecordedMark, "unconfined")
	case Model:
		f.StringVar(&s.Model, "model", "", "`ID` the model to ask (default "+claude.DefaultModel+")")
		f.StringSliceVar(&s.Fallback, "fallback", nil, "`MODELS` go on with these, in order, when a model is overloaded or declines")
		f.StringArrayVar(&s.Context, "context", nil, "`FILE` add this text to the system prompt; repeats")
		f.StringVar(&s.Definitions, "definitions", "", "`FILE` where /remember keeps definitions, or off (default: in your data folder)")
		f.StringVar(&s.System, "system", "", "`TEXT` replace the analyst's system prompt")
		f.Var(oneOf(&s.Verify, "repair", "flag", "off"), "verify", "`HOW` what to do about a figure that cannot be traced to the data: repair (default), flag or off")
		f.StringVar(&s.BaseURL, "base-url", "", "`URL` another server of the Messages API")
		f.Var(oneOf(&s.Provider, cloud.Names()...), "provider", "`NAME` anthropic (default), bedrock, vertex or foundry")
		f.StringVar(&s.Workspace, "workspace", "", "`ID` the Anthropic workspace, for a key that is not scoped to one")
		f.Var(Positive(&s.StallTimeout), "stall-timeout", "`TIME` give up on a silent reply after this long (default 5m; 15m on Bedrock and local models)")
		f.StringVar(&s.Advisor, "advisor", "", "`ID` a stronger model that the model may consult")
		f.Var(oneOf(&s.Cache, "auto", "5m", "1h", "off"), "cache", "`LIFE` the prompt cache's life: auto (default), which also renews it during waits, 5m, 1h or off")
		f.Var(oneOf(&s.Threads, "auto", "on", "off"), "threads", "`WHEN` let the provider hold a long history between requests: auto (default; on Anthropic's own API), on or off")
		f.StringVar(&s.Models, "models", "", "`FILE` add or change models and prices, in YAML")
		mark(f, pathMark, "context", "definitions", "models")
	case Thinking:
		f.Var(oneOf(&s.Depth, Depths...), "depth", "`DEPTH` auto (default), off, quick, standard, deep or maximum")
		f.BoolVar(&s.Plan, "plan", false, "write a plan first, to accept, edit or reject")
		f.Var(oneOf(&s.Effort, "low", "medium", "high", "xhigh", "max"), "effort", "`LEVEL` in place of a depth: low, medium, high, xhigh or max")
		f.Var(Positive(&s.Budget), "budget", "`TOKENS` in place of a depth: an exact thinking budget")
		f.Var(pairs(&s.Ladder, Depths[2:]...), "ladder", "`PAIRS` the depths' budgets, such as quick=1500,deep=16000")
		f.Var(Positive(&s.MaxThinking), "max-thinking", "`TOKENS` the largest budget (default 128000)")
	case Limits:
		f.Var(Positive(&s.MaxCost), "max-cost", "`USD` the most that a run may spend (default 5)")
		f.Var(Positive(&s.MaxRounds), "max-rounds", "`N` ask for a last answer after so many replies (default 20)")
		f.Var(Positive(&s.MaxTokens), "max-tokens", "`TOKENS` the longest reply (default: by the depth)")
		f.Var(Positive(&s.TokenCap), "token-cap", "`TOKENS` the cap of a run whose price is unknown (default 2000000)")
		f.Var(timeOrOff(&s.Patience), "patience", "`TIME` how long to wait out overload, rate limits and a lost network, or off (default 10m)")
		f.Var(pairs(&s.Alert, "usd", "thinking", "rounds"), "alert", "`PAIRS` warn when a run passes these, such as usd=1,thinking=20000,rounds=10")
	case Approvals:
		f.Var(oneOf(&s.Approvals, "ask", "allow", "deny"), "approvals", "`HOW` how to decide on calls that need approval: ask (default), allow or deny")
		f.StringSliceVar(&s.Confirm, "confirm", nil, "`TOOLS` tools whose calls need approval; * matches any text")
		f.StringSliceVar(&s.Allow, "allow", nil, "`TOOLS` tools whose calls need none; * matches any text")
		mark(f, additiveMark, "confirm")
	case Journal:
		f.StringVar(&s.Journal, "journal", "", "`WHERE` where runs are recorded: a file, a PostgreSQL URL or off (default: in your data folder)")
		mark(f, pathMark, "journal")
		mark(f, unrecordedMark, "journal")
	case Secrets:
		f.StringSliceVar(&s.Secrets, "secret", nil, "`NAMES` keep these environment variables' values from the model, the journal and all output")
		mark(f, additiveMark, "secret")
	case Redaction:
		f.StringArrayVar(&s.Redact, "redact", nil, "`REGEXP` also hide what this matches; repeats")
		f.BoolVar(&s.Raw, "raw", false, "show thinking, calls and errors unredacted")
		mark(f, additiveMark, "redact")
		mark(f, unrecordedMark, "raw")
	case Logs:
		f.Var(oneOf(&s.Log, "debug", "info", "warn", "error"), "log", "`LEVEL` log each step to standard error: debug, info, warn or error")
		mark(f, unrecordedMark, "log")
	case Output:
		f.BoolVar(&s.JSON, "json", false, "print the result as JSON")
		f.BoolVarP(&s.Quiet, "quiet", "q", false, "show warnings, but no progress")
		f.BoolVarP(&s.Verbose, "verbose", "v", false, "show all thinking, code and results")
	}
}

// Actions marks flags that say what to do this once. They have no variable and no key in an agent file.
func Actions(flags *pflag.FlagSet, names ...string) { mark(flags, actionMark, names...) }

// Paths marks a command's own flags whose values are paths, which an agent file gives from its own folder.
func Paths(flags *pflag.FlagSet, names ...string) { mark(flags, pathMark, names...) }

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

func mark(flags *pflag.FlagSet, key string, names ...string) {
	for _, name := range names {
		annotate(flags.Lookup(name), key)
	}
}

func annotate(flag *pflag.Flag, key string, values ...string) {
	if flag.Annotations == nil {
		flag.Annotations = map[string][]string{}
	}
	flag.Annotations[key] = values
}

func marked(flag *pflag.Flag, key string) bool {
	_, ok := flag.Annotations[key]
	return ok
}
