package wire

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
)

// lookUpTime bounds a request that runs no model.
const lookUpTime = time.Minute

// CountTokens asks the API, at no charge, for the size of a request's prompt.
func (c *Client) CountTokens(ctx context.Context, req *Request) (int, error) {
	if !c.platform.CountTokens {
		return 0, errors.New(c.platform.Name + " cannot count tokens")
	}
	ctx, cancel := context.WithTimeout(ctx, min(c.stall, lookUpTime))
	defer cancel()
	resp, err := c.post(ctx, "/v1/messages/count_tokens", req, req.body(false, nil))
	if err != nil {
		return 0, c.explain(err, req.Model)
	}
	defer resp.Body.Close()
	raw, err := io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	if err != nil {
		return 0, c.explain(err, req.Model)
	}
	n := gjson.GetBytes(raw, "input_tokens").Int()
	if n <= 0 {
		return 0, errors.New("the server gave no token count")
	}
	return int(n), nil
}

// Describe returns guess, corrected by what the Models API says of that model.
// The API gives no prices, nor several of the abilities.
func (c *Client) Describe(ctx context.Context, guess claude.Model) (claude.Model, error) {
	ctx, cancel := context.WithTimeout(ctx, min(c.stall, lookUpTime))
	defer cancel()
	var raw []byte
	if err := c.sdk.Get(ctx, "v1/models/"+url.PathEscape(guess.ID), nil, &raw); err != nil {
		return guess, c.explain(err, guess)
	}
	m, info := guess, gjson.ParseBytes(raw)
	if n := int(info.Get("max_input_tokens").Int()); n > 0 {
		m.Context = n
	}
	if n := int(info.Get("max_tokens").Int()); n > 0 {
		m.MaxOutput = n
	}
	if at := info.Get("retires_at"); at.Type == gjson.String {
		m.Retires = at.Time()
	}
	can := info.Get("capabilities")
	if !can.IsObject() {
		return m, nil
	}
	has := func(path string) bool { return can.Get(path + ".supported").Bool() }
	m.Modes = slices.DeleteFunc([]claude.Mode{claude.Adaptive, claude.Enabled, claude.Disabled, claude.BetweenTools}, func(x claude.Mode) bool { return !has("thinking.types." + string(x)) })
	m.Efforts = slices.DeleteFunc([]claude.Effort{claude.Low, claude.Medium, claude.High, claude.XHigh, claude.Max}, func(e claude.Effort) bool { return !has("effort." + string(e)) })
	m.HostedCode, m.Compaction = has("code_execution"), has("compaction.summarize")
	if !m.Supports(claude.Adaptive) { // older than the line's newest, so without its ways of changing course
		m.SystemMessages, m.MessageEffort, m.HidesThinking, m.ThinksByDefault = false, false, false, false
	}
	return m, nil
}

// Download hands save a file that hosted code made. The name comes from that
// code, so it is not safe as a path. Like a reply, it fails if the server goes silent.
func (c *Client) Download(ctx context.Context, id string, save func(name string, content io.Reader) error) error {
	ctx, dog := watch(ctx, c.stall)
	defer dog.stop()
	path := "v1/files/" + url.PathEscape(id)
	var info []byte
	var resp *http.Response
	err := c.sdk.Get(ctx, path, nil, &info)
	if err == nil {
		err = c.sdk.Get(ctx, path+"/content", nil, &resp)
	}
	if err != nil {
		return cmp.Or[error](context.Cause(ctx), c.explain(err, claude.Model{}))
	}
	defer resp.Body.Close()
	return save(gjson.GetBytes(info, "filename").Str, io.TeeReader(dog.reader(resp.Body), dog))
}
