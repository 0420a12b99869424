package server

import (
	"context"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
)

func TestPageKeepsNothingOfTheLastUser(t *testing.T) {
	t.Parallel()
	direct := serve(t, echo(t), options{})
	direct.converse("Salaries")
	var slow, down atomic.Bool
	s := direct.behind(func(r *http.Request) bool {
		for slow.Load() && r.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		return !down.Load() || !strings.HasPrefix(r.URL.Path, "/v1/")
	})
	first := openTab(t)
	tabs := []tab{first, first.another()}
	for _, p := range tabs {
		p.opens(s)
		p.clicks("#conversations a", "Salaries")
		p.shows(".answer", "Salaries")
		p.drops(".answer", fileOf(t, "Salaries.csv", "1"))
		p.shows("#attached", "Salaries.csv")
		p.types("Salaries, unsent")
		p.until(`document.title.includes("Salaries")`)
	}
	const clean = `!/Salaries|\bada\b|runs\//.test([document.documentElement.textContent, document.title, location, document.getElementById("question")?.value, JSON.stringify(localStorage)])`
	slow.Store(true)
	first.clicks("#search", "")
	first.types("s") // its answer is on the way
	read[bool](first, `addEventListener("error", (e) => (sessionStorage.fault = e.message)), true`)
	first.clicks("#sign-out", "")
	down.Store(true)
	slow.Store(false)
	for _, p := range tabs {
		p.shows("#sign-in-problem", "cannot be reached")
		p.until(clean)
	}
	if fault := read[string](first, `sessionStorage.fault ?? ""`); fault != "" {
		t.Errorf("signing out threw %s", fault)
	}
	first.types("anything" + kb.Enter)
	first.holds("#token", "")
	first.lacks("#app", "")
	down.Store(false)
	first.types(bob + kb.Enter)
	first.shows("#name", "bob")
	first.until(clean)

	// A link with another token is a change of user too.
	first.types("Bob's draft")
	first.do(chromedp.Navigate(s.url + "/#token=" + ada))
	first.shows("#name", "ada")
	first.holds("#question", "")
}

func TestPageKeepsADraftForEachConversation(t *testing.T) {
	t.Parallel()
	direct := serve(t, echo(t), options{equip: reader})
	direct.converse("Stock")
	uploads := make(chan struct{})
	s := direct.behind(func(r *http.Request) bool {
		if r.Method == http.MethodPost {
			<-uploads
		}
		return true
	})
	p := openTab(t)
	p.opens(s)
	sales := fileOf(t, "sales.csv", "old")
	p.drops("#welcome", sales)
	p.shows("#attached", "sales.csv")
	p.types("First")
	p.clicks("#conversations a", "Stock")
	p.shows(".answer", "Stock")
	p.holds("#question", "")
	p.lacks("#attached", "sales.csv")
	p.clicks("#question", "")
	p.types("Second")
	p.clicks("#new", "")
	p.holds("#question", "First")
	p.shows("#attached", "sales.csv")

	// The file is saved again after it was added.
	p.must(os.WriteFile(sales, []byte("corrected"), 0o600))
	p.must(os.Chtimes(sales, time.Now(), time.Now().Add(time.Minute)))
	p.types(kb.Enter)
	p.shows("#problem", "sales.csv has changed since it was added: add it again")
	p.do(chromedp.Reload())
	p.shows("#attached", "add it again")
	p.holds("#question", "First")
	p.asks("")
	p.shows("#problem", "add it again")
	p.audits("lost-file")

	p.drops("#welcome", sales)
	p.lacks("#attached", "add it again")
	p.asks(kb.End)
	p.shows("#reading", "Reading your files")
	p.types(" and more" + kb.Enter)
	p.drops("#welcome", fileOf(t, "next.csv", "1"))
	p.shows("#attached", "next.csv")
	close(uploads)
	p.shows(".answer", "You asked: First")
	p.holds("#question", "and more")
	p.shows("#attached", "next.csv")
	p.lacks("#attached", "sales.csv")
	p.clicks("#conversations a", "Stock")
	p.holds("#question", "Second")
	if titles, _ := direct.titles(""); titles != "First; Stock; " {
		t.Errorf("the conversations: %s", titles)
	}
}

func TestPageFollowsOtherTabs(t *testing.T) {
	t.Parallel()
	model := reckontest.Start(t, reckontest.Rounds(
		reckontest.Reply(reckontest.Call("pay", `{"to":"ada"}`), reckontest.Call("pay", `{"to":"eve"}`)), reckontest.Say("Settled.")))
	s := serve(t, model, options{agent: reckon.Config{Tools: []reckon.Tool{payer(new(atomic.Int32))}}})
	s.ask("Pay them")
	here := openTab(t)
	there := here.another()
	for _, p := range []tab{here, there} {
		p.opens(s)
		p.clicks("#conversations a", "Pay them")
		p.shows(".approval", "eve")
	}
	here.clicks(".approval:last-child input", "")
	here.types("half a rea")
	there.clicks("button", "Approve")
	here.lacks(".approval", "ada")
	here.types("son")
	here.holds(".approval input", "half a reason")
	there.lacks(".approval", "ada")
	there.clicks("button", "Deny")
	here.shows(".answer", "Settled.")
	here.lacks(".approval", "")

	there.clicks("#question", "")
	there.asks("Once more")
	here.shows(".approval", "eve")
	there.clicks("#cancel", "")
	here.shows(".stop", "Stopped")
	here.lacks(".approval", "")

	there.clicks("#more", "")
	there.clicks("#delete", "")
	there.clicks("#deleting button", "Delete")
	here.shows("#gone", "")
	here.audits("gone")
}

func TestPageSharesByALinkThatCanBeWithdrawn(t *testing.T) {
	t.Parallel()
	s := serve(t, querying(t), options{agent: reckon.Config{Tools: []reckon.Tool{querier(t, 900)}}})
	s.converse("What sells best?")
	owner, colleague := openTab(t), openTab(t)
	owner.opens(s)
	owner.presses("#conversations a", "")
	owner.shows("#title", "What sells best?")
	owner.presses("#share", "")
	owner.presses("button", "Make a link")
	owner.shows("#sharing", "")
	owner.audits("sharing")
	owner.presses("button", "Copy the link")
	owner.hasCopied("#/shared/")

	colleague.do(chromedp.Navigate(read[string](owner, `navigator.clipboard.readText()`)))
	colleague.shows("#sign-in", "")
	colleague.types(bob + kb.Enter)
	colleague.shows(".answer", "Tea sells best")
	colleague.shows("#sharer", "Shared by ada")
	colleague.lacks("#composer, #share, [data-edit]", "")
	colleague.presses(".work > summary", "")
	colleague.shows(".call td", "tea")
	colleague.audits("shared")

	owner.presses("#share", "")
	owner.presses("#sharing button", "Withdraw")
	colleague.shows("#gone", "")
	colleague.lacks(".answer", "")
}

func TestPageButtonsWaitForTheConversationsDetails(t *testing.T) {
	t.Parallel()
	direct := serve(t, echo(t), options{})
	id := direct.converse("Stock")
	details := make(chan struct{})
	p := openTab(t)
	p.opens(direct.behind(func(r *http.Request) bool {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/conversations/"+id) {
			select {
			case <-details:
			case <-r.Context().Done():
			}
		}
		return true
	}))
	p.clicks("#conversations a", "Stock")
	p.clicks("#more", "")
	p.clicks("#rename", "")
	close(details)
	p.holds("#new-title", "Stock")
}

// The page sees the run parked and then done, as it does whenever the rest of the run is quick.
func TestPageTurnsToAnAnswerThatFollowsADecisionAtOnce(t *testing.T) {
	t.Parallel()
	model := reckontest.Start(t, reckontest.Reply(reckontest.Call("pay", `{"to":"eve"}`)), reckontest.Say("Paid."))
	direct := serve(t, model, options{agent: reckon.Config{Tools: []reckon.Tool{payer(new(atomic.Int32))}}})
	run := direct.ask("Pay")
	connected, disconnect := context.WithCancel(t.Context())
	var over atomic.Bool
	p := openTab(t)
	p.opens(direct.behind(func(r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/view") && !over.Load() {
			*r = *r.WithContext(connected)
		}
		return true
	}))
	p.clicks("#conversations a", "Pay")
	p.shows(".approval", "eve")
	disconnect()
	p.shows("#offline", "")
	p.clicks("button", "Approve")
	eventually(t, "the answer", func() bool { return parse[reckon.Result](direct.get(run)).Status == reckon.Done })
	over.Store(true)
	p.shows(".answer", "Paid.")
	if read[bool](p, `document.querySelector(".work").open`) {
		t.Error("the work has not folded away")
	}
}
