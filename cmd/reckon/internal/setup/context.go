package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cmd/reckon/internal/definitions"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/internal/textfile"
	"github.com/reckon/reckon/journal"
)

const maxContext = 256 << 10 // bytes of one file

// definitionsHeading starts the last part of the system prompt.
const definitionsHeading = "\n\nThe user has asked you to remember these definitions for this data. Use them unless they now say otherwise:"

// proposing has the model propose a definition in the form that [Proposal] finds.
const proposing = "\n- If the user corrects how you defined a term, end your answer with a line that is `/remember` and their definition. Only they can save it."

// addContext adds the files of --context and the remembered definitions to the system prompt.
func (k *Kit) addContext(context.Context) error {
	s := k.settings
	if s.System == "" && len(s.Sources) > 0 && s.Definitions != "off" && !k.options.Uploads && !k.options.Evaluation {
		k.Config.System = strings.Replace(k.Config.System, Analyst, Analyst+proposing, 1)
	}
	for _, path := range s.Context {
		text, err := readContext(path, s.Encoding)
		if err != nil {
			return fmt.Errorf("--context: %w", err)
		}
		k.Config.System += "\n\n" + text
	}
	return Recall(&k.Config, s)
}

func readContext(path, encoding string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxContext+1))
	if err != nil {
		return "", err
	} else if len(data) > maxContext {
		return "", fmt.Errorf("%s is larger than %d KiB; give it with --data, so that the model can search it", path, maxContext>>10)
	}
	text, err := textfile.Decode(data, encoding)
	if err != nil {
		return "", fmt.Errorf("%s: %w, or name its --encoding. Give a PDF or a Word file with --data", path, err)
	}
	return strings.TrimSpace(text), nil
}

// DefinitionsFile returns the path of the remembered definitions, or "" if there is to be none.
func DefinitionsFile(s *settings.Settings) string {
	switch s.Definitions {
	case "off":
		return ""
	case "":
		if beside, err := journal.DefaultPath(); err == nil { // or the user has no home
			return filepath.Join(filepath.Dir(beside), "definitions.md")
		}
	}
	return s.Definitions
}

// Definitions returns those that are remembered for the data.
func Definitions(s *settings.Settings) ([]string, error) {
	return definitions.File(DefinitionsFile(s)).For(places(s.Sources))
}

// Remember keeps a definition for later conversations on the same data.
func Remember(s *settings.Settings, definition string) error {
	if DefinitionsFile(s) == "" {
		return errors.New("definitions are off; name a file for them with --definitions")
	}
	return definitions.File(DefinitionsFile(s)).Add(places(s.Sources), definition)
}

// Recall brings the definitions in a config's system prompt up to date.
func Recall(c *reckon.Config, s *settings.Settings) error {
	remembered, err := Definitions(s)
	if err != nil {
		return fmt.Errorf("the remembered definitions: %w", err)
	}
	c.System, _, _ = strings.Cut(c.System, definitionsHeading)
	if len(remembered) > 0 {
		c.System += definitionsHeading + "\n- " + strings.Join(remembered, "\n- ")
	}
	return nil
}

// Proposal returns the definition that an answer's last line proposes to remember, or "".
func Proposal(answer string) string {
	answer = strings.TrimSpace(answer)
	last := strings.Trim(answer[strings.LastIndexByte(answer, '\n')+1:], "` ")
	if proposal, ok := strings.CutPrefix(last, "/remember"); ok {
		return strings.TrimLeft(proposal, "` ")
	}
	return ""
}
