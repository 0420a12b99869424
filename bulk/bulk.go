// Package bulk puts many questions to an agent: one run for each, under one
// cap, with the results in order. A job that is run again repeats nothing, and
// it can go through Message Batches at half price.
//
//	items := []bulk.Item{{Question: "Classify: great service"}, {Question: "Classify: never again"}}
//	labels, results, err := bulk.MapAs[Label](ctx, agent, bulk.Job{ID: "reviews-may", MaxCost: 20}, items)
package bulk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"reflect"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/schema"
)

// MaxItems is the most items of one job.
const MaxItems = 1_000_000

// An Item is one question of a job.
type Item struct {
	Question string
	// Files are the paths of images or PDFs to send with it. Each is read when it is needed.
	Files []string
	// Name stands for the item in errors. The default is "row N", counted from 1.
	Name string
	// ID, if set, is what the job knows the item by, in place of its content. It must
	// be unique. The item's conversation is the job's ID, a hyphen and this.
	ID string
	// Agent, if set, answers in place of the job's. It must have the same journal, key and address.
	Agent *reckon.Agent
}

// A Job says how to run the items. The zero Job runs them now, for at most $5.
type Job struct {
	// ID names the job in the agent's journal, where each item is a conversation
	// under it. With the same ID, an item that has been answered is not asked again,
	// wherever it now stands in the list. So use a new ID after changing the agent.
	// The default is a random one.
	ID string
	// Title is what a list of runs shows for the job.
	Title string
	// Schema is the JSON Schema of an object that each answer must fit. [MapAs] sets its own.
	Schema json.RawMessage
	// MaxCost is the most that the items may cost together, in dollars, with what
	// they have cost before. The default is 5. The agent's caps hold for each as well.
	MaxCost float64
	// Parallel is the most items that run at once. The default is 64.
	Parallel int

	// Batch sends the requests through Message Batches, at half price. A batch
	// takes up to a day, and each round of tools takes another.
	Batch bool
	// NoWait returns [ErrWaiting] in place of waiting for a batch. Run the job
	// again later, in any process that has the journal.
	NoWait bool

	// Begin, if set, gets the job's estimate before any item is asked.
	Begin func(*Estimate)
	// Progress, if set, is called whenever the counts have changed.
	Progress func(Progress)
	// Each, if set, gets every item's result, in order, as soon as all before it
	// have theirs. It is not called for those that are left when the job returns [ErrWaiting].
	Each func(index int, result *reckon.Result)
}

// Progress counts the items of a job.
type Progress struct {
	Total, Done int
	Stopped     int // they have ended without an answer
	InBatches   int
	// SpentUSD includes what the items have cost before, and leaves out what is in batches.
	SpentUSD float64
	// Estimated is set if that is a ceiling, since some reply ended without a final count.
	Estimated bool
}

var (
	// ErrWaiting means that a job with NoWait has requests in a batch.
	ErrWaiting = errors.New("the job is waiting for a batch")
	// ErrMaxCost means that the job has stopped at its cap. Run it again with a higher one.
	ErrMaxCost = errors.New("the job's cap is reached")
)

// An ItemError names an item that has no answer.
type ItemError struct {
	Index int
	Name  string
	Err   error // for a run that is not done, a [*reckon.StoppedError]
}

func (e *ItemError) Error() string { return e.Name + ": " + e.Err.Error() }
func (e *ItemError) Unwrap() error { return e.Err }

// Map runs the items, and returns a result for each, in order. It has none only
// if the job cannot begin. An item that was not finished has the status
// [reckon.Interrupted].
//
// One item's failure does not stop the others. The error joins an [*ItemError] for
// each that ended without an answer, after whatever stopped the job: its cap, ctx,
// or a fault that every item would meet, such as a bad key. Running a job again
// goes on where it stopped; once it has ended, that also tries the failed items again.
func Map(ctx context.Context, agent *reckon.Agent, job Job, items []Item) ([]*reckon.Result, error) {
	agent = agent.With(reckon.Options{Schema: job.Schema})
	return run(ctx, agent, job, items, (*reckon.Conversation).Stream)
}

// MapAs is [Map] with typed answers, as [reckon.Ask] gives them. An item without an answer has the zero T.
func MapAs[T any](ctx context.Context, agent *reckon.Agent, job Job, items []Item) (answers []T, results []*reckon.Result, err error) {
	if job.Schema, err = schema.Infer(reflect.TypeFor[T]()); err != nil {
		return nil, nil, fmt.Errorf("the type of the answer: %w", err)
	}
	results, err = run(ctx, agent, job, items, func(c *reckon.Conversation, ctx context.Context, question string, files ...reckon.Attachment) iter.Seq2[reckon.Event, error] {
		return reckon.AskStream[T](ctx, c, question, files...)
	})
	answers, errs := make([]T, len(results)), []error{err}
	for i, result := range results {
		if result.Status == reckon.Done {
			if answers[i], err = reckon.AnswerAs[T](result); err != nil {
				errs = append(errs, &ItemError{i, items[i].name(i), err})
			}
		}
	}
	return answers, results, errors.Join(errs...)
}

func (it *Item) name(index int) string {
	if it.Name != "" {
		return it.Name
	}
	return fmt.Sprint("row ", index+1)
}

// agentFor returns an item's own agent with the job's schema or, if that is nil, the job's agent.
func (job *Job) agentFor(own, ofJob *reckon.Agent) *reckon.Agent {
	if own == nil {
		return ofJob
	}
	return own.With(reckon.Options{Schema: job.Schema})
}

func (it *Item) attachments() (all []reckon.Attachment, err error) {
	for _, path := range it.Files {
		a, err := reckon.Attach(path)
		if err != nil {
			return nil, err
		}
		all = append(all, a)
	}
	return all, nil
}
