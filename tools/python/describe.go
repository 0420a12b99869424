package python

import (
	"fmt"
	"strings"

	"github.com/reckon/reckon"
)

const (
	aboutScripts = `Runs Python 3 and returns what it prints and the value of its last expression. Variables, imports and files last for the conversation. Unless you are told otherwise, it has pandas, numpy, pyarrow, scipy, statsmodels, scikit-learn, matplotlib, seaborn, openpyxl, xlsxwriter, python-docx and tabulate, and charts show Chinese, Japanese and Korean with no font set-up. There is no network and no subprocess. Data comes through the tools; the user's files, if any, are also under data/, read-only. A script may run for %g seconds. Figures left open or saved as images are shown to you.`
	aboutFiles   = ` They, and files written to the working directory, are saved for the user. Text from a DataFrame is saved as text, so write a formula to a cell of the sheet. Take the periods and numbers in titles from the data, as the script may be run again on newer data.`

	aboutCalls = `

A script can call the tools below as async functions, with top-level await: ` + "`r = await tool(a=1)`, or `await asyncio.gather(*(tool(a=x) for x in xs))`" + ` for many at once. Results are Python values, whole, and reach you only if you print them. ` + "`await tool.df(...)`" + ` gives a tabular result of any size as a DataFrame. A failed call raises ToolError; ApprovalRequired means that you must make that call directly.

Use a script for three or more calls, for calls that depend on earlier results, for large results of which you need a part or a summary, and for any arithmetic that must be exact; print only what you need. For one or two calls with small results, or when you must read each result to choose the next step, call the tool directly: that is cheaper.`

	aboutDeferred = "\n\n%d more tools are not listed. `await search_tools(query=...)` finds them, and a script calls them in the same way: a hyphen in a name becomes _, and a name that Python already uses ends in _."
)

// describe writes the tool's description, which depends on nothing but Config
// and its arguments: it is part of the conversation's frozen prefix.
func (s *Sandbox) describe(callable []reckon.Tool, deferred int) string {
	var b strings.Builder
	fmt.Fprintf(&b, aboutScripts, s.cfg.Timeout.Seconds())
	if s.cfg.Out != nil {
		b.WriteString(aboutFiles)
	}
	if len(callable)+deferred == 0 {
		return b.String()
	}
	b.WriteString(aboutCalls + "\n")
	for i, name := range spellings(callable) {
		b.WriteString("\n" + signature(name, callable[i]))
	}
	if deferred > 0 {
		fmt.Fprintf(&b, aboutDeferred, deferred)
	}
	return b.String()
}
