package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/reckon/reckon"
)

const policy = `You are the support agent of a web shop. Look orders up before you speak of them.
Ask the customer for a reason before a refund. Never promise a delivery date.`

type order struct {
	ID    int `json:"id"`
	Cents int `json:"cents"`
}

// These stand in for the shop's database.
var (
	customers = map[string]string{"c1": "business", "c2": "free"}
	orders    = map[string][]order{"c1": {{1001, 4900}, {1002, 125_000}}, "c2": {{2001, 900}}}
)

func newAgent(journal reckon.Journal) (*reckon.Agent, error) {
	list := reckon.NewTool("list_orders", "Lists the customer's orders.", func(ctx context.Context, _ struct{}) ([]order, error) {
		return orders[reckon.ScopeOf(ctx).User], nil
	})
	list.ReadOnly = true
	refund := reckon.NewTool("refund", "Refunds an order, or part of it.", func(_ context.Context, in order) (string, error) {
		return fmt.Sprintf("refunded %d cents of order %d", in.Cents, in.ID), nil
	})
	ask := reckon.Tool{
		Name: "ask_customer", Description: "Asks the customer a question, and waits for the answer.", External: true,
		Schema: json.RawMessage(`{"type":"object","properties":{"question":{"type":"string"}},"required":["question"]}`),
	}
	return reckon.New(reckon.Config{
		Model: "claude-sonnet-5-5", Fallback: []string{"claude-haiku-5-5"},
		System: policy, Tools: []reckon.Tool{list, refund, ask}, Journal: journal,
		Hooks: []reckon.Hooks{{BeforeSend: maskCards, BeforeCall: checkRefund, CheckAnswer: noPromises}},
	})
}

var cardNumber = regexp.MustCompile(`\b(?:\d[ -]?){12,18}\d\b`)

// maskCards keeps card numbers from the provider and out of the journal.
func maskCards(_ context.Context, text string) (string, error) {
	return cardNumber.ReplaceAllString(text, "[card number]"), nil
}

// checkRefund refuses another's order, and lowers a refund to what was paid.
func checkRefund(ctx context.Context, call reckon.Call) (json.RawMessage, error) {
	if call.Tool != "refund" {
		return nil, nil
	}
	var wanted order
	if err := json.Unmarshal(call.Input, &wanted); err != nil {
		return nil, err
	}
	for _, paid := range orders[reckon.ScopeOf(ctx).User] {
		if paid.ID == wanted.ID {
			return json.Marshal(order{paid.ID, min(max(wanted.Cents, 0), paid.Cents)})
		}
	}
	return nil, errors.New("this customer has no such order")
}

func noPromises(_ context.Context, answer reckon.Answer) error {
	if strings.Contains(strings.ToLower(answer.Text), "guarantee") {
		return errors.New("it gives a guarantee, which the policy forbids")
	}
	return nil
}
