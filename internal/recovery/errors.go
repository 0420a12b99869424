package recovery

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/rules"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// longestWait is the longest retry-after that a run sits through.
const longestWait = 5 * time.Minute

// reviewError repairs what the API complains of, falls back, or waits and tries again.
func (a *Attempt) reviewError(e *claude.Error) Verdict {
	if o := a.Request.Refused(e); o != nil {
		return Verdict{Discard: e.Error(), Then: a.TurnOff(o)}
	}
	if wire.IsMalformed(e.Message) && a.Attempts().Malformed { // so it is the server's way, and no accident
		e.Retryable, e.Hint = false, "it came so twice, so check that the server or gateway is up to date"
	}
	failures := a.Attempts().Errors
	if entries := a.repairFor(e); entries != nil && failures < a.retries()+4 {
		return Verdict{Discard: e.Error(), Then: entries}
	}
	_, offline := errors.AsType[*net.OpError](e.Err) // which no other model helps with
	if a.Reply.Transient && a.Patience > 0 && (a.Next == "" || offline) {
		return a.waitOut(e)
	}
	retries := a.retries()
	if wire.NobodyThere(e) && a.Replies() == 0 {
		retries = min(retries, 2) // more likely a wrong address than a passing fault
	}
	wait := wire.Backoff(e, failures, a.RetryDelay)
	switch {
	case a.Next != "" && wire.IsOverloaded(e):
		return a.fallBack(e, "is overloaded")
	case !e.Retryable:
		return stop(record.Failed, e)
	case a.Next != "" && !wire.NobodyThere(e) && (wait > longestWait || failures >= retries):
		return a.giveUpModel(e, "keeps failing")
	case wait > longestWait:
		return stop(record.Failed, fmt.Errorf("the server asks for a wait of %v: %w", wait.Round(time.Second), e))
	case failures >= retries:
		return stop(record.Failed, fmt.Errorf("gave up after %d attempts: %w", failures+1, e))
	}
	return tryAgain(e, wait)
}

// repairFor returns the change to the conversation that answers a refusal, if there is one that has not been tried.
func (a *Attempt) repairFor(e *claude.Error) []record.Entry {
	tried := a.Attempts()
	switch complaint := wire.ComplaintOf(e); {
	case complaint == wire.BoundThinking && !a.Unbound() && a.Request.Thinking.On():
		return repair(record.TopicUnbind, "earlier thinking no longer matches the conversation, so the API is asked to drop it", "")
	case (complaint == wire.BoundThinking || complaint == wire.BadThinking) && tried.Stripped != record.TopicStrip:
		return repair(record.TopicStrip, "the API refused earlier thinking, so it is left out from here on", "")
	case complaint == wire.BadImage:
		return a.dropMedia(e)
	case a.Container() != "" && (complaint == wire.BadContainer || e.Status == http.StatusInternalServerError && tried.Errors >= min(a.retries(), 2)):
		entry := rules.GiveUpContainer(a.Transcript)
		entry.Note = rules.Note(record.TopicContainer, "the hosted container is gone, with its variables and files; a fresh one takes its place")
		return []record.Entry{entry}
	case complaint == wire.TooLong && !a.ForSummary && a.CanCompact():
		return repair(record.TopicOverflow, "", "")
	case complaint == wire.TooLong && a.ForSummary && a.CanDropRound():
		say := "Your last calls were made, but they and their results were too large for the context window and have been removed. Ask for less at a time."
		if !a.Answered() { // that round was an earlier question's, so this question goes with it and must be put again
			say = "Your reply to this has been removed to make room. Go on with the user's current request:\n\n" + a.Question().Text
		}
		return repair(record.TopicDropRound, "the last round does not fit in the window, so it is left out", say)
	case a.Request.Compact && (!e.Retryable || e.Code == "compaction_unavailable"):
		return repair(record.TopicOwnSummary, "", "")
	}
	return nil
}

// dropMedia leaves out the images and documents that an error names or, if it names none, all of
// them. Those of a question that has no reply yet stay, so that the user learns of the refusal.
func (a *Attempt) dropMedia(e *claude.Error) []record.Entry {
	places := a.Request.RefusedMedia(e)
	switch {
	case !a.Answered() && (slices.ContainsFunc(places, a.InQuestion) || places == nil && len(a.Question().Attachments) > 0):
		return nil
	case places == nil && a.Attempts().Stripped == record.TopicStripMedia:
		return nil
	case places == nil:
		return repair(record.TopicStripMedia, "the API refused an image or document, so earlier ones are left out from here on, with earlier thinking", "")
	}
	entries := repair(record.TopicDropMedia, fmt.Sprintf("the API refused %d of the images and documents, which are left out from here on", len(places)), "")
	entries[0].Repair.Media = places
	if slices.ContainsFunc(places, a.Request.History.RepliedAfter) {
		entries = append(entries, a.Unbind("an earlier message has changed")...)
	}
	return entries
}

// repair returns a repair with its words for people and for the model.
func repair(kind, note, say string) []record.Entry {
	e := record.Entry{Repair: &record.Repair{Kind: kind, Say: say}}
	if note != "" {
		e.Note = &record.Note{Topic: kind, Text: note}
	}
	return []record.Entry{e}
}
