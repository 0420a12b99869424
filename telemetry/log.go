package telemetry

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/record"
)

// Log returns an observer that writes a record for each step, without its
// content: runs and approvals at level Info, requests and calls at Debug, and
// what went wrong at Warn or Error. A nil logger means [slog.Default].
func Log(logger *slog.Logger) Observer {
	return func(ctx context.Context, conversation string) func(reckon.Event) {
		log := cmp.Or(logger, slog.Default()).With("conversation", conversation)
		begun := false
		return func(e reckon.Event) {
			opens := e.Kind == reckon.EventQuestion || e.Kind == reckon.EventResume
			if !begun && e.Kind == reckon.EventRequest { // a question that was submitted earlier has no event
				log.InfoContext(ctx, "run began")
			}
			begun = begun || opens || e.Kind == reckon.EventRequest
			if level, text, attrs := describe(e); text != "" {
				if e.Parent != "" {
					attrs = append(attrs, "parent", e.Parent)
				}
				log.Log(ctx, level, text, attrs...)
			}
		}
	}
}

// describe returns no text for an event that is not worth a record.
func describe(e reckon.Event) (level slog.Level, text string, attrs []any) {
	switch e.Kind {
	case reckon.EventQuestion:
		return slog.LevelInfo, "run began", nil
	case reckon.EventResume:
		return slog.LevelInfo, "run resumed", nil
	case reckon.EventReply:
		r := e.Reply
		return slog.LevelDebug, "reply", []any{
			"round", e.Round, "model", r.Model, "stop_reason", r.StopReason, "took", r.Took,
			"input_tokens", r.Spend.Usage.Prompt(), "output_tokens", r.Spend.Usage.Output,
		}
	case reckon.EventDiscard:
		return slog.LevelWarn, "reply discarded", []any{"round", e.Round, "reason", whyDiscarded(e, false)}
	case reckon.EventApproval:
		return slog.LevelInfo, "approval", []any{"tool", e.Call.Tool, "call", e.Call.ID, "state", e.Topic}
	case reckon.EventOutput:
		attrs = []any{"tool", e.Call.Tool, "call", e.Call.ID, "took", e.Call.Took}
		if e.Call.IsError {
			return slog.LevelWarn, "call failed", attrs
		}
		return slog.LevelDebug, "call", attrs
	case reckon.EventNote:
		if e.Topic == record.TopicAlert {
			return slog.LevelWarn, "alert", []any{"reason", e.Text}
		}
		return slog.LevelDebug, "note", []any{"topic", e.Topic}
	case reckon.EventEnd:
		r := e.Result
		attrs = []any{"status", string(r.Status), "rounds", r.Rounds, "tool_calls", r.ToolCalls}
		if r.CostUSD != nil {
			attrs = append(attrs, "cost_usd", *r.CostUSD)
		}
		if failed(r.Status) {
			level, attrs = slog.LevelWarn, append(attrs, "error", reason(r, false))
			if r.Status == reckon.Failed {
				level = slog.LevelError
			}
		}
		return level, "run ended", attrs
	}
	return level, "", nil
}
