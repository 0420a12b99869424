package live

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
)

var checks = []struct {
	subject string
	run     func(*prober, context.Context) verdict
}{
	{"Replay", (*prober).replay},
	{"Binding", (*prober).binding},
	{"Other model", (*prober).otherModel},
	{"Cache", (*prober).cache},
	{"Turn effort", (*prober).messageEffort},
	{"Top effort", (*prober).topEffort},
	{"Hosted calls", (*prober).hostedCalls},
	{"Hosted text", (*prober).hostedText},
	{"Tool search", (*prober).toolSearch},
	{"Bad image", (*prober).badImage},
	{"Large schema", (*prober).largeSchema},
	{"Counting", (*prober).counting},
	{"Task budget", asks("a task budget", "task-budgets-2026-03-13", set("output_config.task_budget", `{"type":"tokens","total":20000}`))},
	{"Threads", asks("a thread", "message-threads-2026-08-12", set("thread", `{"type":"create"}`))},
	{"Gzip", asks("a compressed request", "", compress)},
	{"Sampling", asks("a temperature", "", set("temperature", "0.5"))},
	{"System first", asks("a system message before the user's", "", set("messages", `[{"role":"system","content":"Be brief."},{"role":"user","content":"`+sayOK+`"}]`))},
	{"Cache order", asks("a 1h marker after a 5m one", "", set("system", `[{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}},`+
		`{"type":"text","text":"Be plain.","cache_control":{"type":"ephemeral","ttl":"1h"}}]`))},
	{"Output limit", (*prober).outputLimit},
}

const (
	sayOK       = "Reply with the word OK."
	thinkAndAsk = "Work out carefully which is the smallest prime above 1,000 whose digits add up to 17. Then call stock with it as the item, and tell me the result."
	askFromCode = "Call stock from code for item 7, print the result, and tell me what it is."
)

type edit = func([]byte, http.Header) []byte

func set(path, value string) edit {
	return func(body []byte, _ http.Header) []byte {
		body, _ = sjson.SetRawBytes(body, path, []byte(value)) // the paths are sound
		return body
	}
}

func compress(body []byte, header http.Header) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(body) // a buffer takes it all
	w.Close()
	header.Set("Content-Encoding", "gzip")
	return packed.Bytes()
}

// asks returns a check of something that reckon can do without, so that either answer is only learned.
func asks(what, beta string, e edit) func(*prober, context.Context) verdict {
	return func(p *prober, ctx context.Context) verdict {
		return p.try(ctx, p.base, change{beta: beta, edit: e}, sayOK).learn(0, what)
	}
}

func (t *trial) learn(n int, what string) verdict {
	return t.assess(n,
		func(*exchange) verdict { return learned("%s is accepted", what) },
		func(message string) verdict { return learned("%s is refused: %s", what, message) })
}

// outputLimit adds a stop sequence that ends the reply at once, since the cap has not allowed for so long a one.
func (p *prober) outputLimit(ctx context.Context) verdict {
	t := p.try(ctx, p.base, change{edit: func(body []byte, h http.Header) []byte {
		return set("max_tokens", strconv.Itoa(p.model.MaxOutput+1))(set("stop_sequences", `["K"]`)(body, h), h)
	}}, sayOK)
	return t.assess(0,
		func(*exchange) verdict { return learned("a reply may have more than %d tokens", p.model.MaxOutput) },
		func(message string) verdict {
			return holds("more than %d tokens are refused: %s", p.model.MaxOutput, message)
		})
}

func stock(callers reckon.Callers) []reckon.Tool {
	type query struct {
		Item int `json:"item"`
	}
	tool := reckon.NewTool("stock", "Returns the units in stock of an item.", func(context.Context, query) (int, error) { return 42, nil })
	tool.Callers = callers
	return []reckon.Tool{tool}
}

// thinkThenCall has the model think and call a tool, and assesses the request that sends its thinking back.
func (p *prober) thinkThenCall(ctx context.Context, e edit, accepted func(dropped bool) verdict, refused func(string) verdict) verdict {
	cfg := p.base
	cfg.Depth, cfg.System, cfg.Tools = reckon.Deep, "Be brief.", stock(reckon.DirectOnly)
	t := p.try(ctx, cfg, change{request: 1, edit: e}, thinkAndAsk)
	if len(t.exchanges) > 1 && !bytes.Contains(t.exchanges[1].sent, []byte(`"signature"`)) {
		return unsettled("the model did not think before its call")
	}
	return t.assess(1, func(x *exchange) verdict {
		return accepted(strings.Contains(x.received.String(), `"thinking_dropped"`))
	}, refused)
}

func (p *prober) replay(ctx context.Context) verdict {
	return p.thinkThenCall(ctx, nil, func(dropped bool) verdict {
		if dropped {
			return differs("thinking that was sent back unchanged was dropped")
		}
		return holds("signed thinking is accepted when it is sent back")
	}, func(message string) verdict {
		return differs("thinking that was sent back unchanged is refused: %s", message)
	})
}

func (p *prober) binding(ctx context.Context) verdict {
	return p.thinkThenCall(ctx, set("system.0.text", `"Be very brief."`),
		func(bool) verdict { return learned("thinking is accepted after the system prompt has changed") },
		func(message string) verdict {
			if wire.ComplaintOf(&claude.Error{Status: http.StatusBadRequest, Message: message}) != wire.BoundThinking {
				return differs("a changed prompt is refused in words that reckon does not know, so it could not recover: %s", message)
			}
			return holds("thinking is refused after the system prompt has changed, in the words that reckon looks for")
		})
}

func (p *prober) otherModel(ctx context.Context) verdict {
	const cheapest = "claude-haiku-5-5" // so what the cap has set aside covers it
	if p.model.ID == cheapest || !p.model.Supports(claude.Adaptive) {
		return unsettled("there is no cheaper model that takes the same request")
	}
	return p.thinkThenCall(ctx, set("model", `"`+cheapest+`"`), func(dropped bool) verdict {
		if dropped {
			return learned("%s drops this model's thinking", cheapest)
		}
		return learned("%s takes this model's thinking, and reports no drop", cheapest)
	}, func(message string) verdict {
		return differs("%s refuses this model's thinking: %s", cheapest, message)
	})
}

// cacheable returns a config whose system prompt is new, and about a tenth longer than the table's least that is cached.
func (p *prober) cacheable(ctx context.Context) (cfg reckon.Config, err error) {
	cfg = p.base
	nonce, want := rand.Text(), p.model.MinCache*11/10+60
	for words, pass := want, 0; ; pass++ {
		cfg.System = "Be brief. Ignore the rest: " + nonce + strings.Repeat(" la", words)
		if pass == 2 {
			return cfg, nil
		}
		agent, err := reckon.New(cfg)
		if err != nil {
			return cfg, err
		}
		estimate, err := agent.Count(ctx, sayOK)
		if err != nil {
			return cfg, err
		} else if estimate.InputTokens <= 0 {
			return cfg, errors.New("the server counts no tokens")
		}
		words = words * want / estimate.InputTokens
	}
}

func (t *trial) usage(n int) claude.Usage { return t.replies[n].Spend.Usage }

func (p *prober) cache(ctx context.Context) verdict {
	cfg, err := p.cacheable(ctx)
	if err != nil {
		return unsettled(err)
	}
	t := p.try(ctx, cfg, change{}, sayOK, sayOK)
	return t.assess(1, func(*exchange) verdict {
		switch first := t.usage(0); {
		case first.CacheWrite == 0:
			return differs("a prompt of %d tokens is not cached, though the table's minimum is %d", first.Prompt(), p.model.MinCache)
		case t.usage(1).CacheRead < first.CacheWrite:
			return differs("%d tokens were written, but only %d read back", first.CacheWrite, t.usage(1).CacheRead)
		}
		return holds("%d tokens, just over the table's minimum of %d, were written and read back", t.usage(0).CacheWrite, p.model.MinCache)
	}, func(message string) verdict { return differs("a second question is refused: %s", message) })
}

// changeEffort asks twice with a prompt that is cached, and makes c to the second request.
func (p *prober) changeEffort(ctx context.Context, c change, accepted func(written, read int) verdict, refused func(string) verdict) verdict {
	if !p.model.Supports(claude.Adaptive) {
		return learned("the table gives this model no effort to change")
	}
	cfg, err := p.cacheable(ctx)
	if err != nil {
		return unsettled(err)
	}
	cfg.Depth, c.request = reckon.Quick, 1
	t := p.try(ctx, cfg, c, sayOK, sayOK)
	return t.assess(1, func(*exchange) verdict {
		if t.usage(0).CacheWrite == 0 {
			return unsettled("nothing was cached")
		}
		return accepted(t.usage(0).CacheWrite, t.usage(1).CacheRead)
	}, refused)
}

// ability compares what the API did with what the table says of the model.
func ability(listed, works bool, what string) verdict {
	switch {
	case listed == works:
		return holds("%s", what)
	case listed:
		return differs("%s", what)
	}
	return learned("%s, though the table does not count on it", what)
}

func (p *prober) messageEffort(ctx context.Context) verdict {
	c := change{beta: "mid-conversation-output-config-2026-07-01", edit: set("messages.-1", `{"role":"system","content":[],"output_config":{"effort":"medium"}}`)}
	return p.changeEffort(ctx, c, func(written, read int) verdict {
		return ability(p.model.MessageEffort, read >= written, fmt.Sprintf("a message that changes the effort keeps %d of %d cached tokens", read, written))
	}, func(message string) verdict {
		return ability(p.model.MessageEffort, false, "a message that changes the effort is refused: "+message)
	})
}

func (p *prober) topEffort(ctx context.Context) verdict {
	return p.changeEffort(ctx, change{edit: set("output_config.effort", `"medium"`)}, func(written, read int) verdict {
		return learned("changing the request's own effort keeps %d of %d cached tokens", read, written)
	}, func(message string) verdict {
		return differs("changing the request's own effort is refused: %s", message)
	})
}

// callFromCode has hosted code call a tool, whatever the table says, and makes e to the request with the result.
func (p *prober) callFromCode(ctx context.Context, e edit) (t *trial, paused bool) {
	cfg, able := p.base, p.model
	able.HostedCode = true
	cfg.Models, cfg.HostedCode, cfg.Tools = []claude.Model{able}, true, stock(reckon.CodeOnly)
	t = p.try(ctx, cfg, change{request: 1, edit: e}, askFromCode)
	return t, len(t.exchanges) > 1 && slices.ContainsFunc(gjson.GetBytes(t.exchanges[1].sent, "messages.1.content.#.caller.type").Array(),
		func(caller gjson.Result) bool { return strings.HasPrefix(caller.Str, "code_execution") })
}

func (p *prober) hostedCalls(ctx context.Context) verdict {
	t, paused := p.callFromCode(ctx, nil)
	if !paused {
		return t.assess(0,
			func(*exchange) verdict { return unsettled("the model's code called no tool") },
			func(message string) verdict {
				return ability(p.model.HostedCode, false, "calls from hosted code are refused: "+message)
			})
	}
	return t.assess(1, func(*exchange) verdict {
		return ability(p.model.HostedCode, true, fmt.Sprintf("hosted code called a tool and went on; its pause reported %d tokens read and %d written", t.usage(0).Prompt(), t.usage(0).Output))
	}, func(message string) verdict {
		return differs("the result of a call from hosted code is refused: %s", message)
	})
}

func (p *prober) hostedText(ctx context.Context) verdict {
	t, paused := p.callFromCode(ctx, set("messages.2.content.-1", `{"type":"text","text":"Go on."}`))
	if !paused {
		return unsettled("no hosted code paused for a call")
	}
	return t.learn(1, "text beside a result for hosted code")
}

func (p *prober) toolSearch(ctx context.Context) verdict {
	cfg := p.base
	cfg.Tools, cfg.DeferAbove = stock(reckon.DirectOnly), 1
	t := p.try(ctx, cfg, change{}, "Search your tools for one about stock, and then reply with its name. Do not call it.")
	refused := func(message string) verdict { return differs("tools that load on demand are refused: %s", message) }
	return t.assess(0, func(*exchange) verdict {
		if len(t.exchanges) > 1 && !bytes.Contains(t.exchanges[1].sent, []byte(`"tool_reference"`)) {
			return unsettled("the model's search found nothing")
		}
		return t.assess(1, func(*exchange) verdict { return holds("a result that refers to a deferred tool is accepted") }, refused)
	}, refused)
}

func (p *prober) badImage(ctx context.Context) verdict {
	const place = "messages.0.content.1"
	broken := base64.StdEncoding.EncodeToString([]byte("\x89PNG\r\n\x1a\nand nothing more"))
	t := p.try(ctx, p.base, change{edit: set(place, `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"`+broken+`"}}`)}, sayOK)
	return t.assess(0, func(*exchange) verdict { return learned("a damaged image is accepted") }, func(message string) verdict {
		paths := gjson.GetBytes(t.exchanges[0].received.Bytes(), "error.details.paths")
		if paths.Get("0").Str != place && !strings.HasPrefix(message, place) {
			return differs("the refusal of a damaged image does not say which it is, so reckon would leave out all: %s", message)
		}
		return holds("the refusal of a damaged image says which it is")
	})
}

// largeSchema has as many optional fields as the documentation allows.
func (p *prober) largeSchema(ctx context.Context) verdict {
	fields := make([]string, 24)
	for i := range fields {
		fields[i] = fmt.Sprintf(`"f%d":{"type":"string"}`, i)
	}
	schema := json.RawMessage(`{"type":"object","properties":{` + strings.Join(fields, ",") + `},"additionalProperties":false}`)
	t := p.try(ctx, p.base, change{schema: schema}, "Reply with an empty object.")
	return t.assess(0, func(*exchange) verdict { return holds("a schema with %d optional fields is accepted", len(fields)) }, func(message string) verdict {
		if len(t.exchanges) == 1 {
			return differs("a large schema is refused in words that reckon does not know, so it could not recover: %s", message)
		}
		return learned("a schema with %d optional fields is refused, so reckon checks such answers itself: %s", len(fields), message)
	})
}

func (p *prober) counting(ctx context.Context) verdict {
	cfg := p.base
	cfg.ServerTools = []json.RawMessage{[]byte(`{"type":"web_search_20250305","name":"web_search","max_uses":1}`)}
	agent, err := reckon.New(cfg)
	if err == nil {
		_, err = agent.Count(ctx, sayOK)
	}
	if refusal, ok := errors.AsType[*claude.Error](err); ok && refusal.Status == http.StatusBadRequest {
		return learned("a count of tokens with a server tool is refused: %s", refusal.Message)
	} else if err != nil {
		return unsettled(err)
	}
	return learned("a count of tokens with a server tool is accepted")
}
