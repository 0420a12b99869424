package main

import (
	"context"
	"slices"
	"time"

	"github.com/reckon/reckon"
)

// answerQuestions puts the model's questions to the person, and goes on with the run for as long as they answer.
func (c *chat) answerQuestions(ctx context.Context, result *reckon.Result, took time.Duration) (*reckon.Result, time.Duration) {
	for result.Status == reckon.AwaitingApproval && c.screen.Interactive() {
		i := slices.IndexFunc(result.Pending, func(call reckon.Call) bool { return call.External })
		if i < 0 {
			break
		}
		stop := c.conv.KeepWarm(ctx) // whose cost is in the result, once the run goes on
		answer := c.screen.Reviewer(func() {}).Answer(ctx, result.Pending[i])
		stop()
		if answer == "" {
			break
		}
		if err := c.conv.Decide(ctx, result.Pending[i].ID, reckon.Decision{Answer: answer}); err != nil {
			c.screen.Note(err.Error())
			break
		}
		var more time.Duration
		result, more = c.follow(ctx, c.conv.ResumeStream, true)
		took += more
	}
	return result, took
}
