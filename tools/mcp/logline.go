package mcp

import (
	"bytes"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// trailingMessage splits a line on which a message follows log text that had no
// newline. The message is nil if there is none.
func trailingMessage(line []byte) (text []byte, message jsonrpc.Message) {
	start := objectStart(bytes.TrimRight(line, " \t\r"))
	if start <= 0 {
		return line, nil
	}
	message, err := jsonrpc.DecodeMessage(bytes.Clone(line[start:]))
	if err != nil {
		return line, nil
	}
	return line[:start], message
}

// objectStart returns where the JSON object that ends a line begins, or -1. It
// reads backwards, so that braces and quotes in the text before it do not matter.
func objectStart(line []byte) int {
	if !bytes.HasSuffix(line, []byte("}")) {
		return -1
	}
	depth, quoted := 0, false
	for i, c := range slices.Backward(line) {
		switch {
		case c == '"':
			backslashes := i - len(bytes.TrimRight(line[:i], `\`))
			quoted = quoted != (backslashes%2 == 0)
		case quoted:
		case c == '}':
			depth++
		case c == '{':
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}
