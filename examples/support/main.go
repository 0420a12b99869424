// Support is a support agent for many users, inside an ordinary net/http service.
//
//	go run ./examples/support
//	curl -H 'X-User: c1' -d 'Please refund order 1001.' localhost:8080/chats/a/messages
//
// It trusts the header X-User, as a service behind a signing-in proxy would.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
)

func main() {
	store, err := journal.Open(context.Background(), "support.db")
	if err != nil {
		log.Fatal(err)
	}
	agent, err := newAgent(store)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServe("localhost:8080", routes(agent, store)))
}

// A handler acts on one chat of one user, and returns what to send as JSON.
type handler func(r *http.Request, chat *reckon.Conversation, body string) (any, error)

func routes(agent *reckon.Agent, store *journal.Store) http.Handler {
	mux := http.NewServeMux()
	for pattern, handle := range map[string]handler{
		"POST /chats/{chat}/messages":       say,
		"POST /chats/{chat}/answers/{call}": answer,
		"POST /chats/{chat}/forks/{at}":     fork,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			user := r.Header.Get("X-User")
			body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
			if _, known := customers[user]; !known || err != nil {
				http.Error(w, "send a known X-User, and at most 1 MB", http.StatusBadRequest)
				return
			}
			// The journal's view keeps one user out of another's chats.
			chat := agent.With(optionsFor(user)).With(reckon.Options{Journal: store.For(user)}).Conversation(r.PathValue("chat"))
			switch reply, err := handle(r, chat, strings.TrimSpace(string(body))); {
			case errors.Is(err, reckon.ErrNotFound):
				http.Error(w, err.Error(), http.StatusNotFound)
			case errors.Is(err, reckon.ErrBusy):
				http.Error(w, err.Error(), http.StatusConflict)
			case err != nil:
				http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			default:
				w.Header().Set("Content-Type", "application/json")
				_ = json.NewEncoder(w).Encode(reply) // the user may have left
			}
		})
	}
	return mux
}

// optionsFor fits the one agent to a user. All users share its cached policy.
func optionsFor(user string) reckon.Options {
	o := reckon.Options{
		User:    user,
		Context: fmt.Sprintf("The customer has the %s plan. Today is %s.", customers[user], time.Now().Format(time.DateOnly)),
		MaxCost: 0.50,
	}
	if customers[user] == "free" {
		o.Tools = []string{"list_orders", "ask_customer"}
	}
	return o
}

// A reply is what the customer may see of a run.
type reply struct {
	Status    reckon.Status `json:"status"`
	Answer    string        `json:"answer,omitempty"`
	Questions []reckon.Call `json:"questions,omitempty"`
}

func replyOf(result *reckon.Result, err error) (any, error) {
	r := reply{Status: result.Status, Questions: result.Pending}
	if result.Status == reckon.Done {
		r.Answer = result.Answer
	}
	return r, err
}

// say steers the chat's run if it has one that is open, and otherwise begins one.
func say(r *http.Request, chat *reckon.Conversation, text string) (any, error) {
	err := chat.Steer(r.Context(), text)
	if errors.Is(err, reckon.ErrEnded) || errors.Is(err, reckon.ErrNotFound) {
		return replyOf(chat.Run(r.Context(), text))
	}
	return reply{Status: reckon.Running}, err
}

// answer gives the agent what it asked the customer for, and lets it go on.
func answer(r *http.Request, chat *reckon.Conversation, text string) (any, error) {
	if err := chat.Decide(r.Context(), r.PathValue("call"), reckon.Decision{Answer: text, By: r.Header.Get("X-User")}); err != nil {
		return nil, err
	}
	return replyOf(chat.Resume(r.Context()))
}

// fork branches the chat after so many questions, as when the customer edits an earlier message.
func fork(r *http.Request, chat *reckon.Conversation, _ string) (any, error) {
	at, err := strconv.Atoi(r.PathValue("at"))
	if err != nil {
		return nil, err
	}
	branch, err := chat.Fork(r.Context(), at)
	if err != nil {
		return nil, err
	}
	return map[string]string{"chat": branch.ID()}, nil
}
