package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
)

const chatHelp = `  /depth [DEPTH]   show or set how much the model thinks
  /plan            turn planning on or off
  /thinking        unfold or fold thinking, code and results (also Ctrl-O)
  /attach FILE     send an image or PDF with the next question
  /resume          go on with a turn that has stopped
  /report          save the conversation as a web page
  /help            show this
  /quit            leave (also Ctrl-D)

Ctrl-C stops a turn. Ctrl-J starts a new line, and Up recalls a question.`

// obey takes a line as a command, or else as a question.
func (c *chat) obey(ctx context.Context, text string) error {
	word, rest, _ := strings.Cut(text, " ")
	switch rest = strings.TrimSpace(rest); word {
	case "":
	case "/help":
		c.screen.Say(chatHelp)
	case "/depth":
		return c.setDepth(rest)
	case "/plan":
		plan := rest == "on" || rest != "off" && !c.Plan
		if err := c.change("plan", strconv.FormatBool(plan)); err != nil {
			return err
		}
		c.screen.Say(map[bool]string{true: "Each question now gets a plan first.", false: "Planning is off."}[plan])
	case "/thinking":
		c.screen.Say(map[bool]string{true: "Thinking, code and results are now folded.", false: "Thinking, code and results are now shown in full."}[c.screen.Fold()])
	case "/attach":
		if rest == "" {
			return errors.New("name an image or a PDF, as in /attach chart.png")
		}
		attachment, err := reckon.Attach(strings.Trim(rest, `'"`)) // a terminal quotes a file that is dropped on it
		if err != nil {
			return err
		}
		c.attachments = append(c.attachments, attachment)
		c.screen.Say(attachment.Name + " goes with the next question.")
	case "/resume", "/report":
		if !c.begun {
			return errors.New("nothing has been asked yet")
		} else if word == "/report" {
			return c.saveReport(ctx)
		}
		return c.turn(ctx, c.conv.ResumeStream)
	default:
		if strings.LastIndex(word, "/") == 0 { // not a path
			return fmt.Errorf("there is no command %s; /help lists them", word)
		}
		attachments := c.attachments
		c.attachments, c.spent, c.last = nil, c.total(), nil
		return c.turn(ctx, c.asking(text, attachments))
	}
	return nil
}

func (c *chat) setDepth(depth string) error {
	if depth != "" {
		if err := c.change("depth", depth); err != nil {
			return err
		}
	}
	switch {
	case c.Effort != "":
		c.screen.Say("The effort is " + c.Effort + ".")
	case c.Budget > 0:
		c.screen.Say(fmt.Sprintf("The thinking budget is %d tokens.", c.Budget))
	default:
		c.screen.Say("The depth is " + cmp.Or(c.Depth, "auto") + ".")
	}
	return nil
}

// change moves the conversation to an agent with a new setting, since an agent itself cannot change.
func (c *chat) change(name, value string) error {
	if err := c.Change(name, value); err != nil {
		return err
	}
	if err := setup.Rethink(&c.config, c.Settings); err != nil {
		return err
	}
	agent, err := reckon.New(c.config)
	if err != nil {
		return err
	}
	if c.store != nil {
		c.conv = agent.Conversation(c.conv.ID())
		return nil
	}
	c.conv, err = agent.Restore(c.conv.ID(), c.conv.Entries())
	return err
}
