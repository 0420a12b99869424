package record

// A Feature is an optional part of a request. A run can do without it, so one
// that a gateway or a cloud refuses is turned off for the rest of the conversation.
type Feature string

// The optional features.
const (
	MessageEffort       Feature = "message_effort"
	InlineTools         Feature = "inline_tools"
	SystemMessages      Feature = "system_messages"
	DeferredTools       Feature = "deferred_tools"
	ThinkingBinding     Feature = "thinking_binding"
	ThinkingDisplay     Feature = "thinking_display"
	InterleavedThinking Feature = "interleaved_thinking"
	ServerCompaction    Feature = "server_compaction"
	StructuredOutput    Feature = "structured_output"
	UserMetadata        Feature = "user_metadata"
	CacheMarkers        Feature = "cache_markers"
)
