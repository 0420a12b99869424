// Package yamlfile reads YAML that people have written.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v4"
)

// Documents returns the top node of each document that is not empty. The
// library's Unmarshal would pass over all that follows a second "---".
func Documents(text []byte) (tops []*yaml.Node, _ error) {
	for d := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		switch err := d.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return tops, nil
		case err != nil:
			// Editors and web pages leave these behind: a tab in an indent, a no-break space, a code fence.
			if stray := regexp.MustCompile("(?m)^ *\t|\u00a0|^```").Find(text); stray != nil {
				err = fmt.Errorf("%w; the file has %q, which YAML takes only inside a value", err, stray)
			}
			return nil, err
		case doc.Content[0].ShortTag() != "!!null":
			tops = append(tops, doc.Content[0])
		}
	}
}
