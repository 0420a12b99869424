package main

import (
	"errors"
	"strings"

	"github.com/reckon/reckon/cmd/reckon/internal/setup"
)

// remember keeps a definition, or for "that" the one that the model has proposed. Without one, it lists them.
func (c *chat) remember(definition string) error {
	if definition == "" {
		return c.listDefinitions()
	}
	if definition == "that" {
		definition = c.proposal()
		if definition == "" {
			return errors.New("the last answer proposes no definition; write it out after /remember")
		}
	}
	if err := setup.Remember(c.Settings, definition); err != nil {
		return err
	}
	c.screen.Say("Remembered in " + setup.DefinitionsFile(c.Settings) + ": " + definition)
	if err := setup.Recall(&c.config, c.Settings); err != nil {
		return err
	}
	return c.renew()
}

func (c *chat) proposal() string {
	if c.last == nil {
		return ""
	}
	return setup.Proposal(c.last.Answer)
}

func (c *chat) listDefinitions() error {
	remembered, err := setup.Definitions(c.Settings)
	if err != nil {
		return err
	}
	if len(remembered) == 0 {
		c.screen.Say("Nothing is remembered for this data. Try: /remember Revenue is net of refunds.")
		return nil
	}
	c.screen.Say("- " + strings.Join(remembered, "\n- ") + "\nTo change them, edit " + setup.DefinitionsFile(c.Settings))
	return nil
}
