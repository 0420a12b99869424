package display

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
)

// A Reviewer asks the person at the terminal about the calls and the plan of one run.
type Reviewer struct {
	screen  *Screen
	cancel  func()
	allowed map[string]bool // tools, for the rest of the run
}

// Reviewer returns a reviewer that calls cancel on Ctrl-C.
func (s *Screen) Reviewer(cancel func()) *Reviewer {
	return &Reviewer{screen: s, cancel: cancel, allowed: map[string]bool{}}
}

// ShowCall shows all of a call that needs approval.
func (s *Screen) ShowCall(c reckon.Call) {
	s.update(func() {
		s.space()
		s.add(inFull(c, s.width())...)
	})
}

// Approve is for [reckon.Config.Approve]. Ctrl-D leaves the call waiting.
func (r *Reviewer) Approve(ctx context.Context, c reckon.Call) error {
	if r.allowed[c.Tool] {
		return nil
	}
	r.screen.ShowCall(c)
	choice, err := r.choose(ctx, "Run it?", "yes", "no", "always")
	switch {
	case err != nil:
		return reckon.ErrApprovalRequired
	case choice == "no":
		reason, _ := r.ask(ctx, "Tell the model why, or press Enter: ")
		return errors.New(reason)
	}
	r.allowed[c.Tool] = choice == "always"
	return nil
}

// Answer shows the model's question with its choices, and returns the answer, or "" if the person leaves it open.
func (r *Reviewer) Answer(ctx context.Context, c reckon.Call) string {
	s, choices := r.screen, gjson.GetBytes(c.Input, "choices").Array()
	s.update(func() {
		s.space()
		s.add(bold.each(wrap(clean(gjson.GetBytes(c.Input, "question").Str), prose(s.width())))...)
		for i, choice := range choices {
			s.add(hang(fmt.Sprintf("%d. ", i+1), "   ", wrap(clean(choice.Str), inset(prose(s.width()), 3)))...)
		}
	})
	answer, err := r.ask(ctx, "Your answer › ")
	if n, _ := strconv.Atoi(answer); 0 < n && n <= len(choices) {
		return choices[n-1].Str
	} else if answer == "" && err == nil {
		return "Choose as you think best, and say what you chose."
	}
	return answer
}

// ReviewPlan is for [reckon.Config.ReviewPlan].
func (r *Reviewer) ReviewPlan(ctx context.Context, plan string) (string, error) {
	s := r.screen
	for {
		s.update(func() {
			if s.run == nil || s.run.plan != plan { // it was edited, or put forward before a resume
				s.showPlan(plan)
			}
			s.space()
		})
		choice, err := r.choose(ctx, "Carry it out?", "yes", "edit", "no")
		switch {
		case err != nil || choice == "no":
			return "", errors.New("you chose not to carry it out")
		case choice == "yes":
			return plan, nil
		}
		if err := s.withTerminal(func() error { return r.editFile(ctx, &plan) }); err != nil {
			s.Note(fmt.Sprintf("The plan was not edited: %v. Set EDITOR to your editor.", err))
		}
	}
}

// choose asks until the answer is one of the choices, or its start.
func (r *Reviewer) choose(ctx context.Context, question string, choices ...string) (string, error) {
	for _, c := range choices {
		question += " [" + c[:1] + "]" + c[1:]
	}
	_ = r.screen.withTerminal(func() error { r.screen.forgetTyped(r.cancel); return nil })
	for {
		answer, err := r.ask(ctx, question+" › ")
		if err != nil {
			return "", err
		}
		for _, c := range choices {
			if answer != "" && strings.HasPrefix(c, strings.ToLower(answer)) {
				return c, nil
			}
		}
	}
}

func (r *Reviewer) ask(ctx context.Context, prompt string) (answer string, err error) {
	err = r.screen.withTerminal(func() error {
		answer, err = r.screen.readLine(ctx, line{prompt: prompt})
		return err
	})
	if err != nil && !errors.Is(err, io.EOF) {
		r.cancel()
	}
	return strings.TrimSpace(answer), err
}

// editFile lets the user change a text in their own editor.
func (r *Reviewer) editFile(ctx context.Context, text *string) error {
	f, err := os.CreateTemp("", "reckon-plan-*.md")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.WriteString(clean(*text) + "\n")
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	cmd := exec.CommandContext(ctx, "sh", "-c", editor+` "$0"`, f.Name()) // the variable holds a command line
	cmd.Stdin, cmd.Stdout, cmd.Stderr = r.screen.in, r.screen.err.file, r.screen.err.file
	if err := cmd.Run(); err != nil {
		return err
	}
	edited, err := os.ReadFile(f.Name())
	if plan := strings.TrimSpace(string(edited)); plan != "" {
		*text = plan
	}
	return err
}
