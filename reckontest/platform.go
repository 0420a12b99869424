package reckontest

import (
	"errors"
	"net/http"
	"slices"
	"strings"
)

// Features is a set of things that Anthropic's own API has, and that a cloud,
// a gateway or an organization may lack. See [Config.Without].
type Features uint

// The features that a server can be without.
const (
	Threads            Features = 1 << iota // refused as thread_unsupported_request
	Batches                                 // their routes are not found
	PingEvents                              // streams are silent instead, also during [Pings]
	RateHeaders                             // [Limits] hold, but only a 429 tells of them
	WebSearches                             // refused with a 400 that names no cause
	StructuredOutputs                       // output formats and strict tools
	CountedServerTools                      // count_tokens refuses a server tool
	TopLevelCache                           // cache_control at the top of a request

	// Bedrock is what Amazon Bedrock lacks.
	Bedrock = Threads | Batches | PingEvents | RateHeaders | WebSearches | CountedServerTools | TopLevelCache
)

func (s *Server) lacks(f Features) bool { return s.config.Without&f != 0 }

// checkFeatures refuses a request for what the server is without.
func (s *Server) checkFeatures(r *Request) error {
	declares := func(family string) bool {
		return slices.ContainsFunc(r.Tools, func(t Tool) bool { return t.Type != "" && strings.HasPrefix(t.Type, family) })
	}
	switch {
	case s.lacks(WebSearches) && declares(searchTool):
		return invalid("The provided request is not valid")
	case s.lacks(TopLevelCache) && present(r.get("cache_control")):
		return extraInput("cache_control")
	case s.lacks(CountedServerTools) && r.counting() && declares(""):
		return unforeseen(invalid("Server tools are not supported in the count_tokens endpoint"))
	case s.lacks(StructuredOutputs) && (present(r.get("output_config.format")) || slices.ContainsFunc(r.Tools, func(t Tool) bool { return t.strict })):
		return unforeseen(invalid("structured outputs are not supported in this deployment"))
	}
	return nil
}

// checkWorkspace holds a request to the workspace that its key needs, if any.
func (s *Server) checkWorkspace(r *Request) error {
	switch id := r.Header.Get("Anthropic-Workspace-Id"); {
	case s.config.Workspace == "" || id == s.config.Workspace:
		return nil
	case id == "":
		return invalid("This API key is not scoped to a workspace, so this request must include the anthropic-workspace-id header with the ID of the workspace to use.")
	default:
		return refuse(http.StatusNotFound, "Workspace %s not found", id)
	}
}

// excuse takes the blame off a client whose request is refused only because the
// server does not know one of its betas.
func (s *Server) excuse(r *Request, err error) error {
	unknown := slices.ContainsFunc(r.Betas, func(beta string) bool { return slices.Contains(s.config.UnknownBetas, beta) })
	if e, ok := errors.AsType[*apiError](err); ok && unknown && (strings.Contains(e.message, "Extra inputs") || strings.Contains(e.message, "Input tag")) {
		return unforeseen(err)
	}
	return err
}

// surcharge returns the factor on the list price of a request's tokens.
func (r *Request) surcharge() float64 {
	factor := 1.0
	if r.Batch != "" {
		factor = 0.5
	}
	// Bedrock's regional profiles cost what inference in the United States does.
	if r.get("inference_geo").Str == "us" || strings.HasPrefix(r.Model, "us.") || strings.HasPrefix(r.Model, "eu.") {
		factor *= 1.1
	}
	return factor
}
