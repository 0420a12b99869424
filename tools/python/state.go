package python

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/datafile"
)

const (
	lossNotice = "The Python interpreter has restarted"
	noFont     = "Charts cannot show Chinese, Japanese or Korean until the user installs the font Noto Sans CJK, so label them in Latin letters.\n"
)

// state returns what the model should know before it writes a script, given
// what it was last told: packages and fonts that differ from the tool's description,
// the user's files, and the loss of its variables.
func (s *Sandbox) state(ctx context.Context, j job, told string) string {
	var standing string
	if !s.needsInstall() {
		if py, err := s.python(ctx); err == nil && len(py.missing()) > 0 {
			standing = fmt.Sprintf("Scripts run on %s. Nothing can be installed.\n", py)
		}
	}
	if s.cfg.font == "" {
		standing += noFont
	}
	data := slices.DeleteFunc(slices.Sorted(maps.Keys(j.inputs)), func(name string) bool { return !strings.HasPrefix(name, dataFolder+"/") })
	if len(data) > 0 {
		standing += "Scripts can read these files of the user's: " + datafile.List(data) + ".\n"
	}
	before, _, _ := strings.Cut(told, lossNotice)
	if standing == "" && before != "" {
		standing = "Scripts have the usual packages, and no files of the user's.\n"
	}
	if j.earlier > 0 && !s.pool.keep(ctx, j.caller) {
		return standing + fmt.Sprintf("%s since script %d. Every variable, function and import of the earlier scripts is gone, so make again those that you need.%s",
			lossNotice, j.earlier, filesBack(s.restorable(j)))
	}
	if standing == before {
		return told
	}
	return standing
}

// restorable returns the conversation's files that a new interpreter gets. They may fill half of its folder.
func (s *Sandbox) restorable(j job) []madeFile {
	if s.cfg.Out == nil || j.made == nil {
		return nil
	}
	return restorable(s.cfg.Out(j.conversation), j.conversation, j.made(), s.cfg.Disk/2)
}

func filesBack(files []madeFile) string {
	if len(files) == 0 {
		return ""
	}
	var names []string
	for _, f := range files {
		names = append(names, f.name)
	}
	return " These files are in its working directory again: " + datafile.List(names) + "."
}
