package display

import (
	"cmp"
	"context"
	"io"
	"strings"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// A line is what an editor starts from.
type line struct {
	prompt   string
	text     string
	history  []string // oldest first
	complete Completer
}

// A Completer returns the start of a line that is settled, and what its rest could become.
type Completer func(line string) (settled string, choices []string)

// edit reads a line on the terminal, and leaves it there.
func (s *Screen) edit(ctx context.Context, l line) (string, error) {
	width, height := s.err.size()
	indent := strings.Repeat(" ", ansi.StringWidth(l.prompt))
	e := &editor{line: l, area: textarea.New(), place: len(l.history)}
	a := &e.area
	a.ShowLineNumbers, a.DynamicHeight, a.MinHeight, a.MaxHeight, a.MaxContentHeight = false, true, 1, max(height-2, 1), 10_000
	a.KeyMap.InsertNewline.SetKeys("alt+enter", "shift+enter", "ctrl+j")
	a.SetStyles(textarea.Styles{Cursor: textarea.CursorStyle{Blink: true}})
	a.SetVirtualCursor(false)
	a.SetPromptFunc(len(indent), func(p textarea.PromptInfo) string {
		if p.LineNumber == 0 {
			return cyan.of(l.prompt)
		}
		return indent
	})
	a.SetWidth(width)
	a.SetValue(l.text)
	a.Focus()
	_, err := tea.NewProgram(e, tea.WithContext(ctx), tea.WithInput(s.in), tea.WithOutput(s.err.file),
		tea.WithColorProfile(s.err.styled.Profile), tea.WithoutSignalHandler()).Run()
	if err := cmp.Or(ctx.Err(), err, e.err); err != nil {
		return "", err
	}
	return a.Value(), s.err.write(echo(l.prompt, a.Value(), s.width()))
}

const questionPrompt = "› "

func echo(prompt, text string, width int) []string {
	indent := ansi.StringWidth(prompt)
	return hang(cyan.of(prompt), strings.Repeat(" ", indent), bold.each(wrap(clean(text), inset(prose(width), indent))))
}

type editor struct {
	line
	area    textarea.Model
	place   int      // in the history; its length stands for the new text
	choices []string // shown after a Tab that found several
	done    bool
	err     error
}

func (e *editor) Init() tea.Cmd { return nil }

func (e *editor) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		if msg.Width > 0 {
			e.area.SetWidth(msg.Width - 1)
		}
	case tea.KeyPressMsg:
		if msg.String() == "ctrl+z" {
			return e, tea.Suspend
		}
		if !e.done && e.press(msg.String()) && !e.done {
			return e, nil
		}
	}
	if e.done {
		return e, tea.Quit
	}
	var cmd tea.Cmd
	e.area, cmd = e.area.Update(msg)
	return e, cmd
}

// press reports whether the key was one of the editor's own, not the text area's.
func (e *editor) press(key string) bool {
	a := &e.area
	text, row := a.Value(), a.LineInfo()
	e.choices = nil
	switch {
	case key == "enter":
		e.done = true
	case key == "ctrl+c" && text != "":
		a.Reset()
	case key == "ctrl+c":
		e.done, e.err = true, ErrInterrupt
	case key == "ctrl+d" && text == "":
		e.done, e.err = true, io.EOF
	case key == "up" && a.Line() == 0 && row.RowOffset == 0 && e.place > 0:
		e.recall(e.place - 1)
	case key == "down" && a.Line() == a.LineCount()-1 && row.RowOffset == row.Height-1 && e.place < len(e.history):
		e.recall(e.place + 1)
	case key == "tab":
		e.completeText()
	default:
		return false
	}
	return true
}

// completeText adds what all the choices begin with, and shows them if there are several.
func (e *editor) completeText() {
	if e.complete == nil {
		return
	}
	settled, choices := e.complete(e.area.Value())
	if len(choices) == 0 {
		return
	}
	common := choices[0]
	for _, choice := range choices {
		for !strings.HasPrefix(choice, common) {
			common = strings.ToValidUTF8(common[:len(common)-1], "")
		}
	}
	e.area.SetValue(settled + common)
	if len(choices) > 1 {
		e.choices = choices
	}
}

func (e *editor) recall(place int) {
	if e.place == len(e.history) {
		e.text = e.area.Value()
	}
	e.place = place
	if place < len(e.history) {
		e.area.SetValue(e.history[place])
	} else {
		e.area.SetValue(e.text)
	}
}

func (e *editor) View() tea.View {
	if e.done {
		return tea.NewView("")
	}
	lines := []string{e.area.View()}
	if e.choices != nil {
		const rows = 5
		shown := wrap(oneLine(strings.Join(e.choices, " ")), e.area.Width())
		if len(shown) > rows {
			shown = append(shown[:rows-1], "…")
		}
		lines = append(lines, faint.each(shown)...)
	}
	view := tea.NewView(strings.Join(lines, "\n"))
	view.Cursor = e.area.Cursor()
	return view
}
