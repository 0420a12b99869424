package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/cmd/reckon/internal/display"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
	"github.com/reckon/reckon/record"
)

const chatHelp = `  /data [SOURCE]   add a file, folder or database, or list those there are
  /tables [NAME]   list the tables, or the columns of one
  /sql [QUERY]     run a query (after DATABASE: if need be), or show the last
  /attach FILE     send an image or PDF with the next question
  /model [MODEL]   show or change the model
  /depth [DEPTH]   show or set how much the model thinks
  /plan [on|off]   turn planning on or off
  /thinking        unfold or fold thinking, code and results (also Ctrl-O)
  /remember [TEXT] keep a definition for this data, or list those kept
  /resume          go on with a run that has stopped
  /undo            take back the last question
  /new             start a new conversation, on the same data
  /report          save the conversation as a web page
  /help            show this
  /quit            leave (also Ctrl-D)

A line that you enter during a run steers it, and Ctrl-C stops it. Ctrl-J
starts a new line, Up recalls a question, and Tab completes commands and paths.`

// handle takes a line as a command, or else as a question.
func (c *chat) handle(ctx context.Context, text string) error {
	word := text[:strings.IndexFunc(text+" ", unicode.IsSpace)]
	switch rest := strings.TrimSpace(text[len(word):]); word {
	case "":
	case "/help":
		c.screen.Say(chatHelp)
	case "/data":
		return c.stoppable(ctx, c.addData, rest)
	case "/tables":
		return c.stoppable(ctx, c.showTables, rest)
	case "/sql":
		return c.stoppable(ctx, c.runSQL, rest)
	case "/model":
		return c.setModel(rest)
	case "/undo":
		return c.undo(ctx)
	case "/new":
		c.moveTo(c.agent.NewConversation(), false)
		c.screen.Say("This is a new conversation.")
	case "/depth":
		return c.setDepth(rest)
	case "/plan":
		return c.setPlan(rest)
	case "/thinking":
		if c.screen.Fold() {
			c.screen.Say("Thinking, code and results are now folded.")
		} else {
			c.screen.Say("Thinking, code and results are now shown in full.")
		}
	case "/attach":
		if rest == "" {
			return errors.New("name an image or a PDF, as in /attach chart.png")
		}
		attachment, err := reckon.Attach(typedPath(rest))
		if err != nil {
			return err
		}
		c.attachments = append(c.attachments, attachment)
		c.screen.Say(attachment.Name + " goes with the next question.")
	case "/remember":
		return c.remember(rest)
	case "/resume", "/report":
		if !c.begun {
			return errors.New("nothing has been asked yet")
		} else if word == "/report" {
			return c.saveReport(ctx)
		}
		return c.run(ctx, c.conv.ResumeStream)
	default:
		if strings.LastIndex(word, "/") == 0 { // not a path
			return fmt.Errorf("there is no command %s; /help lists them", word)
		}
		attachments := c.attachments
		c.attachments = nil
		c.leaveRun()
		return c.run(ctx, c.asking(text, attachments))
	}
	return nil
}

// stoppable runs a command that may take long, so that Ctrl-C ends it and not the chat.
func (c *chat) stoppable(ctx context.Context, command func(context.Context, string) error, argument string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c.reviewer.Store(c.screen.Reviewer(cancel))
	defer c.screen.Watch(cancel, nil)()
	err := command(ctx, argument)
	if ctx.Err() != nil {
		return errors.New("stopped")
	}
	return err
}

// moveTo goes on in another conversation. The one that is left stays in the journal.
func (c *chat) moveTo(conv *reckon.Conversation, begun bool) {
	c.sayHowToReturn("To return to the conversation as it was: ")
	c.kit.Drop(c.conv.ID())
	c.leaveRun()
	c.conv, c.begun = conv, begun
}

// undo goes on in a fork without the last question.
func (c *chat) undo(ctx context.Context) error {
	entries, err := c.conv.ReadEntries(ctx)
	if err != nil {
		return err
	}
	questions := slices.DeleteFunc(slices.Clone(entries), func(e record.Entry) bool { return e.Question == nil })
	if len(questions) == 0 {
		return errors.New("nothing has been asked yet")
	}
	kept := len(questions) - 1
	fork, err := c.conv.Fork(ctx, kept)
	if err != nil {
		return err
	}
	c.moveTo(fork, kept > 0)
	c.screen.Say("Took back: " + display.Brief(questions[kept].Question.Text))
	c.screen.Aside("What its calls did is not undone, and scripts start without their variables.")
	return nil
}

func (c *chat) setModel(model string) error {
	if before := c.config.Model; model != "" {
		c.config.Model = model
		if _, err := reckon.New(c.config); err != nil {
			c.config.Model = before
			return err
		} else if err := c.change("model", model); err != nil {
			return err
		}
	}
	c.screen.Say("The model is " + cmp.Or(c.config.Model, claude.DefaultModel) + ".")
	return nil
}

func (c *chat) setPlan(choice string) error {
	plan, known := map[string]bool{"": !c.Plan, "on": true, "off": false}[choice]
	if !known {
		return fmt.Errorf("%q will not do: use on or off", choice)
	}
	if err := c.change("plan", strconv.FormatBool(plan)); err != nil {
		return err
	}
	if plan {
		c.screen.Say("Each question now gets a plan first.")
	} else {
		c.screen.Say("Planning is off.")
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

func (c *chat) change(name, value string) error {
	if err := c.Change(name, value); err != nil {
		return err
	}
	return c.renew()
}

// renew moves the conversation to an agent with the present settings, since an agent itself cannot change.
func (c *chat) renew() error {
	if err := setup.Refresh(&c.config, c.Settings); err != nil {
		return err
	}
	agent, err := reckon.New(c.config)
	if err != nil {
		return err
	}
	c.agent = agent
	if c.store != nil {
		c.conv = agent.Conversation(c.conv.ID())
		return nil
	}
	c.conv, err = agent.Restore(c.conv.ID(), c.conv.Entries())
	return err
}
