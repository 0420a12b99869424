package server

import (
	"context"
	"io"
	"math"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/reckontest"
)

func (s *site) arrange(id, body string) journal.Listing {
	s.t.Helper()
	return parse[journal.Listing](s.do("PATCH", "/v1/conversations/"+id, body).is(http.StatusOK))
}

// titles returns those of a page of conversations, and the cursor of the next.
func (s *site) titles(query string) (titles, next string) {
	s.t.Helper()
	page := parse[conversationList](s.get("/v1/conversations?" + query).is(http.StatusOK))
	for _, l := range page.Conversations {
		titles += l.Title + "; "
	}
	return titles, page.Next
}

// converse asks questions in one conversation, and returns its id.
func (s *site) converse(questions ...string) string {
	s.t.Helper()
	run := s.ask(questions[0])
	for _, q := range questions[1:] {
		s.await(run, reckon.Done)
		s.post(run+"/messages", `{"question":"`+q+`"}`).is(http.StatusAccepted)
	}
	return s.await(run, reckon.Done).ID
}

// fileNames describes each upload as a table.
func fileNames(_ context.Context, w Workspace) (Catalog, error) {
	c := Catalog{Definitions: []string{"Revenue is net of returns."}, Documents: []Document{{Name: "manual.md", About: "120 lines", Outline: []string{"Fees"}}}}
	for _, file := range w.Files {
		c.Tables = append(c.Tables, Table{Name: filepath.Base(file), About: "2 rows", Columns: []Column{{"drink", "VARCHAR"}}, Notes: []string{file + " has no header."}})
	}
	return c, nil
}

func TestConversationsAreListedAsAWhole(t *testing.T) {
	eachJournal(t, func(t *testing.T, where string) {
		s := serve(t, echo(t), options{journal: where})
		first, second := s.converse("Sales by\n region", "thanks"), s.converse("Stock")
		s.converse("Returns")
		total := 0.0
		for _, l := range parse[conversationList](s.get("/v1/conversations")).Conversations {
			total += *l.CostUSD
		}
		if spent := parse[account](s.get("/v1/me")).SpentUSD; total == 0 || math.Abs(total-spent) > 1e-9 {
			t.Errorf("the list adds up to %f, and the day to %f", total, spent)
		}
		s.arrange(first, `{"pinned":true}`)
		s.arrange(second, `{"title":"Warehouse"}`)
		top, next := s.titles("limit=1")
		if rest, last := s.titles("limit=1&before=" + next); top+rest != "Sales by region; Returns; Warehouse; " || last != "" {
			t.Errorf("the pages have %q and %q", top, rest)
		}
		for _, body := range []string{`{"title":" "}`, `{"title":"` + strings.Repeat("x", 201) + `"}`, `{"owner":"bob"}`} {
			s.do("PATCH", "/v1/conversations/"+first, body).is(http.StatusBadRequest)
		}
		s.do("DELETE", "/v1/conversations/"+second, "").is(http.StatusOK)
		s.get("/v1/runs/" + second).is(http.StatusNotFound)
		if found, _ := s.titles("q=warehouse"); found != "" {
			t.Errorf("what is deleted is found: %s", found)
		}
	})
}

func TestSearch(t *testing.T) {
	eachJournal(t, func(t *testing.T, where string) {
		model := reckontest.Start(t, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
			if strings.Contains(r.Question, "best") {
				return reckontest.Say("**Outerwear**, at $328,068.")
			}
			return reckontest.Say("Fine.")
		}))
		s := serve(t, model, options{journal: where})
		s.converse("Hello", "What sells best in sales.csv?", "And what sells worst?")
		s.arrange(s.converse("Café receipts for 北京分公司"), `{"title":"Quarterly close"}`)
		s.converse("Who sells there?")
		s.as(bob).converse("Bob sells too")
		for q, want := range map[string]string{
			"SELLS": "Who sells there?; Hello; ", "outerwear best": "Hello; ", "328,068": "Hello; ", "sales.csv": "Hello; ", "outer": "Hello; ",
			"cafe": "Quarterly close; ", "分公司": "Quarterly close; ", "京": "Quarterly close; ", "quarterly": "Quarterly close; ",
			"bob": "", "outerwear receipts": "", "司公": "", `"' & | ! * : ( \`: "", `sells" OR "x`: "", "\x00\xff": "",
		} {
			if got, _ := s.titles("q=" + url.QueryEscape(q)); got != want {
				t.Errorf("%q finds %q, want %q", q, got, want)
			}
		}
		s.get("/v1/conversations?q=outerwear").is(http.StatusOK, `"match":"What sells best in sales.csv?"`)
	})
}

func TestConversationsOfFormat1AreListed(t *testing.T) {
	where := filepath.Join(t.TempDir(), "journal.db")
	s := serve(t, echo(t), options{journal: where})
	s.converse("Sales", "thanks")
	want := s.get("/v1/conversations?q=thanks").is(http.StatusOK, "Sales")
	s.stop()
	execute(t, "sqlite", where, `DELETE FROM journal_versions WHERE version_id > 1;
		ALTER TABLE jobs DROP COLUMN asked_cost; ALTER TABLE jobs DROP COLUMN interactive; ALTER TABLE jobs DROP COLUMN daily; ALTER TABLE jobs DROP COLUMN seen;
		ALTER TABLE usage DROP COLUMN estimated; ALTER TABLE spending DROP COLUMN estimated;
		DROP TABLE listings; DROP TABLE passages; DROP TABLE passage_index; DROP TABLE inbox; DROP TABLE probe`)
	serve(t, echo(t), options{journal: where}).get("/v1/conversations?q=thanks").is(http.StatusOK, want.body)
}

func TestDeletingStopsTheRun(t *testing.T) {
	model, _ := held(t)
	s := serve(t, model, options{})
	run := s.ask("q")
	s.untilDelta(run)
	s.do("DELETE", "/v1/conversations/"+path.Base(run), "").is(http.StatusOK)
	s.get(run).is(http.StatusNotFound)
}

func TestALinkShowsNoPendingInputAndEndsWhenWithdrawn(t *testing.T) {
	model := reckontest.Start(t, reckontest.Reply(reckontest.Call("pay", `{"to":"eve","password":"x9!kQ2-vv81-Lm0z"}`)))
	s := serve(t, model, options{agent: reckon.Config{Tools: []reckon.Tool{payer(new(atomic.Int32))}}})
	id := s.await(s.ask("q"), reckon.AwaitingApproval).ID
	resp := s.as(bob).send("GET", "/v1/shared/"+s.arrange(id, `{"shared":true}`).Link+"/view?stay=true", nil)
	defer resp.Body.Close()
	s.arrange(id, `{"shared":false}`)
	seen, err := io.ReadAll(resp.Body)
	if page := painted(t, string(seen))[0]; err != nil || !strings.Contains(page, "owner's decision") || strings.Contains(page, "vv81") || strings.Contains(page, "<form") {
		t.Errorf("%v: %s", err, page)
	}
}

func TestOldConversationsAreDeleted(t *testing.T) {
	eachJournal(t, func(t *testing.T, where string) {
		var days atomic.Int64
		model, now := echo(t), func() time.Time { return time.Now().AddDate(0, 0, int(days.Load())) }
		o := options{agent: reckon.Config{Now: now}, journal: where}
		s := serve(t, model, o)
		s.converse("Old")
		continued := s.converse("Continued")
		command, err := reckon.New(reckon.Config{BaseURL: model.URL, Journal: openJournal(t, where)})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := command.Conversation("the-commands").Run(t.Context(), "Not the server's"); err != nil {
			t.Fatal(err)
		}
		days.Store(2)
		s.post("/v1/runs/"+continued+"/messages", `{"question":"More"}`).is(http.StatusAccepted)
		s.await("/v1/runs/"+continued, reckon.Done)
		s.stop()
		days.Store(31)
		o.Keep = 30 * 24 * time.Hour
		s = serve(t, model, o)
		eventually(t, "only the old one is deleted", func() bool { titles, _ := s.titles(""); return titles == "Continued; " })
		if _, err := s.runner.store.Get(t.Context(), "the-commands"); err != nil {
			t.Error(err)
		}
	})
}

func TestAnApplicationAuthenticates(t *testing.T) {
	authenticate := func(r *http.Request) (*User, error) {
		if name := r.Header.Get("X-User"); name != "" {
			return &User{Name: name, Daily: 7}, nil
		}
		return nil, nil
	}
	s := serve(t, echo(t), options{Config: Config{Tokens: []Token{}, Authenticate: authenticate}}).as("")
	s.get("/v1/me").is(http.StatusUnauthorized, "sign in")
	carol := s.with("X-User", "carol")
	run := "/v1/runs/" + carol.converse("Mine")
	carol.get("/v1/me").is(http.StatusOK, `"name":"carol"`, `"daily_usd":7`)
	s.with("X-User", "dave").get(run).is(http.StatusNotFound)
	carol.with("Sec-Fetch-Site", "cross-site").post(run+"/messages", `{"question":"q"}`).is(http.StatusForbidden)
}

func TestACeilingIsSummedAsOne(t *testing.T) {
	eachJournal(t, func(t *testing.T, where string) {
		yes := reckontest.Say("Yes.")
		model := reckontest.Start(t, yes, reckontest.Reply(reckontest.Text("Half"), reckontest.Cut()), yes, yes)
		s := serve(t, model, options{journal: where})
		if s.converse("Whole"); parse[account](s.get("/v1/me")).Estimated {
			t.Error("an exact cost makes the day's a ceiling")
		}
		s.converse("Broken", "and whole")
		for _, l := range parse[conversationList](s.get("/v1/conversations")).Conversations {
			if l.CostEstimated != (l.Title == "Broken") {
				t.Errorf("the listing is %+v", l)
			}
		}
		if !parse[account](s.get("/v1/me")).Estimated {
			t.Error("the day's cost is given as exact")
		}
	})
}
