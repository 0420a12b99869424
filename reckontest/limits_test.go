package reckontest

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// limited sends the request, and returns its status and the named headers.
func (c *chat) limited(names ...string) string {
	c.t.Helper()
	response, err := c.open(http.MethodPost, "/v1/messages")
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	got := []string{response.Status[:3]}
	for _, name := range names {
		got = append(got, response.Header.Get(name))
	}
	return strings.Join(got, " ")
}

const rate = "Anthropic-Ratelimit-"

func TestRequestLimit(t *testing.T) {
	c := newChat(t, Config{Now: today, Limits: Limits{Requests: 2}}.Start(t, Say("Yes.").Times(4)))
	names := []string{rate + "Requests-Limit", rate + "Requests-Remaining", rate + "Requests-Reset", "Retry-After"}
	equal(t, "first", c.limited(names...), "200 2 1 2027-01-02T00:00:30Z ")
	equal(t, "second", c.limited(names...), "200 2 0 2027-01-02T00:01:00Z ")
	equal(t, "third", c.limited(names...), "429 2 0 2027-01-02T00:01:00Z 30")
	equal(t, "another model", c.with("model", `"claude-sonnet-5-5"`).limited(), "200")
	c.srv.Advance(29 * time.Second)
	equal(t, "too soon", c.limited("Retry-After"), "429 1")
	c.srv.Advance(time.Second)
	equal(t, "in time", c.limited(), "200")
}

func TestInputLimitLeavesOutCacheReads(t *testing.T) {
	c, config := cachedChat(t), lax
	config.Limits = Limits{Input: 5000, Output: 90_000}
	c.srv = config.Start(t, Fail(529, ""), Rounds(Say("Yes.")))
	equal(t, "a failure, which gives its input back", c.limited(), "529")
	for range 5 {
		equal(t, "left", c.limited(rate+"Input-Tokens-Remaining", rate+"Tokens-Limit"), "200 2000 5000")
	}
	other := c.with("tools.0.name", `"other"`)
	other.refused("429 This request would exceed the rate limit for your organization of 5000 input tokens per minute")
	c.srv.Advance(time.Minute)
	equal(t, "larger than the full bucket", other.with("system.0.text", `"`+strings.Repeat("abcd", 9000)+`"`).limited(), "200")
	equal(t, "overdrawn", c.limited("Retry-After"), "429 73")
}

func TestOutputLimitCountsWhatIsMade(t *testing.T) {
	c := newChat(t, Config{Now: today, Limits: Limits{Output: 1000}, Without: RateHeaders}.Start(t, Rounds(Reply(Think("Hm.").Tokens(750)))))
	for _, want := range []string{"200  ", "200  ", "429 31 "} {
		equal(t, "status", c.limited("Retry-After", rate+"Output-Tokens-Limit"), want)
	}
}

// A crowd that obeys retry-after finishes in the time that the limit dictates, on a virtual clock.
func TestLimitsInMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newChat(t, Config{InMemory: true, Limits: Limits{Requests: 600, Burst: time.Second}}.Start(t, Rounds(Say("Yes."))))
		began := time.Now()
		var crowd sync.WaitGroup
		for range 50 {
			crowd.Go(func() {
				for c.limited("Retry-After") == "429 1" {
					time.Sleep(time.Second)
				}
			})
		}
		crowd.Wait()
		equal(t, "took", time.Since(began), 4*time.Second)
		equal(t, "answers", c.srv.Billed().Output, 50*c.srv.Tokens("Yes."))
	})
}
