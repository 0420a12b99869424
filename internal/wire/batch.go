package wire

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
)

const (
	batchesPath = "v1/messages/batches"
	// UploadTime allows for a full batch on a slow line.
	UploadTime = time.Hour
)

// A Batch is a Message Batch that has yet to be submitted. It points into its
// requests' conversations, so a prompt that they share is in memory once.
type Batch struct {
	IDs    []string // of its requests
	body   body
	sample Request // with the betas of all
}

// Add puts a request in a batch, under a custom id.
func (c *Client) Add(b *Batch, id string, req *Request) {
	opening := `,{"custom_id":"`
	if b.IDs == nil {
		opening, b.sample = `{"requests":[{"custom_id":"`, Request{Model: req.Model, Prefix: new(claude.Prefix), History: new(History)}
	}
	b.IDs = append(b.IDs, id)
	b.body.add([]byte(opening + id + `","params":`))
	req.batched = true
	for _, part := range req.body(true, c.extra).parts {
		b.body.add(part)
	}
	b.body.add([]byte("}"))
	for _, beta := range req.betas() {
		if betas := &b.sample.Prefix.Betas; !slices.Contains(*betas, beta) {
			*betas = append(*betas, beta)
		}
	}
}

// Full reports whether one more request, of up to 32 MB, could pass the API's limits on a batch.
func (b *Batch) Full() bool { return len(b.IDs) >= 50_000 || b.body.size > 100<<20 }

// Submit creates a batch, and returns its id.
func (c *Client) Submit(ctx context.Context, b *Batch) (string, *claude.Error) {
	ctx, cancel := context.WithTimeout(ctx, UploadTime)
	defer cancel()
	whole := body{parts: slices.Clip(b.body.parts), size: b.body.size}
	whole.add([]byte("]}"))
	resp, err := c.post(ctx, "/"+batchesPath, &b.sample, &whole)
	if err != nil {
		return "", c.explain(err, b.sample.Model)
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20)) // without all of it there is no id
	if id := gjson.GetBytes(text, "id").Str; id != "" && gjson.ValidBytes(text) {
		return id, nil
	}
	return "", brokenStream("the answer to a batch has no id")
}

func (c *Client) getJSON(ctx context.Context, path string) (gjson.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, c.stall)
	defer cancel()
	var text []byte
	if err := c.sdk.Get(ctx, path, nil, &text); err != nil {
		return gjson.Result{}, c.explain(err, claude.Model{})
	}
	return gjson.ParseBytes(text), nil
}

// BatchEnded reports whether a batch has all its results.
func (c *Client) BatchEnded(ctx context.Context, id string) (bool, error) {
	info, err := c.getJSON(ctx, batchesPath+"/"+url.PathEscape(id))
	return info.Get("processing_status").Str == "ended", err
}

// Batches returns the ids of the batches of that many requests that were created after a time.
func (c *Client) Batches(ctx context.Context, requests int, after time.Time) (ids []string, err error) {
	for cursor := ""; ; {
		page, err := c.getJSON(ctx, batchesPath+"?limit=1000"+cursor)
		if err != nil {
			return nil, err
		}
		if !page.Get("data").IsArray() || !gjson.Valid(page.Raw) { // it must not pass for a list of none
			return nil, brokenStream("the list of batches cannot be read")
		}
		for _, info := range page.Get("data").Array() { // newest first
			if info.Get("created_at").Time().Before(after) {
				return ids, nil
			}
			size := 0
			for _, count := range info.Get("request_counts").Map() {
				size += int(count.Int())
			}
			if size == requests {
				ids = append(ids, info.Get("id").Str)
			}
		}
		if !page.Get("has_more").Bool() {
			return ids, nil
		}
		cursor = "&after_id=" + url.QueryEscape(page.Get("last_id").Str)
	}
}

// A BatchResult is what became of one request of a batch. The zero value is for one that no batch ran.
type BatchResult string

// LostResult stands for a result that the API no longer keeps.
const LostResult BatchResult = `{"type":"lost"}`

// BatchResults passes on the results of a batch that has ended, by custom id. It fails unless each of that many requests has one.
func (c *Client) BatchResults(ctx context.Context, id string, requests int, each func(customID string, result BatchResult)) error {
	ctx, dog := watch(ctx, c.stall)
	defer dog.stop()
	var resp *http.Response
	if err := c.sdk.Get(ctx, batchesPath+"/"+url.PathEscape(id)+"/results", nil, &resp); err != nil {
		return cmp.Or[error](context.Cause(ctx), c.explain(err, claude.Model{}))
	}
	defer resp.Body.Close()
	lines := bufio.NewScanner(io.TeeReader(dog.reader(resp.Body), dog))
	for lines.Buffer(nil, maxReply); lines.Scan(); {
		if line := lines.Text(); gjson.Valid(line) {
			each(gjson.Get(line, "custom_id").Str, BatchResult(gjson.Get(line, "result").Raw))
			requests--
		} else if line != "" {
			return brokenStream("the results of batch %s broke off", id)
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("a result of batch %s is larger than 64 MB", id)
	} else if err != nil {
		return brokenStream("the results of batch %s broke off: %v", id, rootCause(err))
	} else if requests > 0 {
		return brokenStream("the results of batch %s broke off", id)
	}
	return nil
}

// ReadResult is [Client.Send] for a request that a batch has answered.
func (c *Client) ReadResult(result BatchResult, req *Request, l Listener) (*Reply, error) {
	a := newAssembler(req, l)
	data, _ := sendable([]byte(result)) // it is JSON
	switch root := gjson.Parse(data); root.Get("type").Str {
	case "succeeded":
		return a.reply, a.takeWhole(root.Get("message"))
	case "errored":
		e := eventError(root.Get("error").Raw)
		e.Status = StatusOf(e)
		return a.reply, c.explain(e, req.Model)
	case "canceled":
		return a.reply, &claude.Error{Message: "its batch was cancelled"}
	case "expired":
		return a.reply, brokenStream("its batch expired before the request ran")
	}
	a.reply.Started = true // so it may have been billed
	return a.reply, brokenStream("the result of its batch is no longer kept, or cannot be read")
}
