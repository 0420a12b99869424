package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

// ownFields are those of a request that reckon sets. Speed is among them because it changes the price.
var ownFields = []string{
	"model", "messages", "system", "tools", "tool_choice", "max_tokens", "stream", "thinking",
	"output_config", "container", "compaction", "metadata", "cache_control", "thread", "speed",
}

// unpricedFields have the server take further passes, for which the cap sets nothing aside. Each has what to use instead.
var unpricedFields = map[string]string{
	"fallbacks": "Config.Fallback", "context_management": "Config.CompactAt", "mcp_servers": "package tools/mcp",
}

// extraFields encodes the application's own fields of a request, each after a comma.
func extraFields(fields map[string]any) (extra []byte, err error) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if slices.Contains(ownFields, name) {
			return nil, fmt.Errorf("the field %q of a request cannot be set: reckon and its cap depend on it", name)
		}
		if instead, ok := unpricedFields[name]; ok {
			return nil, fmt.Errorf("the field %q of a request cannot be set, because the cap could not hold with it: use %s", name, instead)
		}
		value, err := json.Marshal(fields[name])
		if err != nil {
			return nil, fmt.Errorf("the field %q of a request: %w", name, err)
		}
		extra = append(append(quote(append(extra, ','), name), ':'), value...)
	}
	return extra, nil
}

var secretHeader = regexp.MustCompile(`(?i)auth|key|token|secret|cookie`)

var secretParameter = regexp.MustCompile(`(?i)auth|key|token|secret|pass|sig|^code$`)

// URLKeys returns the credentials in a URL: its password, and the values of parameters whose names suggest one.
func URLKeys(u *url.URL) (keys []string) {
	if password, set := u.User.Password(); set {
		keys = append(keys, password)
	}
	for name, values := range u.Query() {
		if secretParameter.MatchString(name) {
			keys = append(keys, values...)
		}
	}
	return keys
}

// extraHeaders returns the options that add the application's own headers, and those values that are credentials.
func extraHeaders(header http.Header) (opts []option.RequestOption, keys []string, err error) {
	for name, values := range header {
		if strings.EqualFold(name, "anthropic-beta") {
			return nil, nil, errors.New("give betas in Betas, not as a header, so that they join those that reckon needs")
		}
		opts = append(opts, option.WithHeader(name, strings.Join(values, ", ")))
		for _, value := range values {
			if secretHeader.MatchString(name) {
				keys = append(keys, value[strings.LastIndexByte(value, ' ')+1:]) // without a scheme such as Bearer
			}
		}
	}
	return opts, keys, nil
}
