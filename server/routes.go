package server

import (
	"net/http"
	"reflect"
	"strings"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/journal"
)

// A route is one operation of the API. The mux and the OpenAPI document are both made of these.
type route struct {
	method, path  string
	name, summary string
	public        bool // it needs no token
	shared        bool // it has a twin under /v1/shared/{link}, for other users
	params        []param
	body          reflect.Type // of the JSON that it takes
	files         bool         // it also takes a form with files
	status        int
	result        reflect.Type // of the JSON that it gives
	media         string       // if it gives something else
	serve         func(*call) error
}

type param struct{ in, name, kind, about string }

func (s *Server) routes() []route {
	const get, post, ok, accepted = http.MethodGet, http.MethodPost, http.StatusOK, http.StatusAccepted
	key := []param{{"header", "Idempotency-Key", "string", "Makes a repeat of this request do nothing more."}}
	result := reflect.TypeFor[reckon.Result]()
	listed := reflect.TypeFor[journal.Listing]()
	before := param{"query", "before", "string", "The next of the previous page."}
	run := param{"query", "run", "integer", "The run's place in the conversation, from 0; the default is the latest."}
	limit := param{"query", "limit", "integer", "1 to 200; the default is 50."}
	return withShared([]route{{
		method: post, path: "/v1/runs", name: "startRun", summary: "Start a run in a new conversation",
		params: key, body: reflect.TypeFor[question](), files: true, status: accepted, result: reflect.TypeFor[started](), serve: s.start,
	}, {
		method: get, path: "/v1/runs", name: "listRuns", summary: "List the latest run of each conversation, newest first",
		params: []param{limit, before},
		status: ok, result: reflect.TypeFor[runList](), serve: s.list,
	}, {
		method: get, path: "/v1/runs/{id}", name: "getRun", summary: "Read the latest run as it stands",
		status: ok, result: result, serve: s.get,
	}, {
		method: get, path: "/v1/runs/{id}/events", name: "streamEvents", summary: "Stream a conversation's events until its latest run ends",
		params: []param{{"header", "Last-Event-ID", "integer", "The last id that was received."}},
		status: ok, result: reflect.TypeFor[reckon.Event](), media: "text/event-stream", serve: s.events,
	}, {
		method: get, path: "/v1/runs/{id}/view", name: "streamView", summary: "Stream a conversation as the page shows it",
		params: []param{{"query", "from", "integer", "Leave out so many runs."}, {"query", "stay", "boolean", "Go on after the latest run has ended."}},
		shared: true, status: ok, result: reflect.TypeFor[scene](), media: "text/event-stream", serve: s.view,
	}, {
		method: get, path: "/v1/runs/{id}/report", name: "getReport", summary: "Download a conversation's report",
		shared: true, status: ok, media: "text/html", serve: s.document(".html", (*audit.Report).HTML),
	}, {
		method: get, path: "/v1/runs/{id}/answer", name: "getAnswerPage", summary: "Download the latest answer as a page to pass on",
		shared: true, status: ok, media: "text/html", serve: s.document("-answer.html", (*audit.Report).AnswerPage),
	}, {
		method: get, path: "/v1/runs/{id}/notebook", name: "getNotebook", summary: "Download a conversation as a Jupyter notebook, in an archive with its data",
		shared: true, status: ok, media: "application/zip", serve: s.notebook,
	}, {
		method: get, path: "/v1/runs/{id}/tables/{table}", name: "getTable", summary: "Download the whole table of a call, by its id, or of the answer, as answer-1 and so on",
		params: []param{run, {"query", "format", "string", "csv (the default), tsv or xlsx."}},
		shared: true, status: ok, media: "application/octet-stream", serve: s.table,
	}, {
		method: get, path: "/v1/runs/{id}/data", name: "getRunData", summary: "Describe the tables and documents that a conversation has",
		status: ok, result: reflect.TypeFor[panel](), serve: s.data,
	}, {
		method: post, path: "/v1/runs/{id}/messages", name: "followUp", summary: "Ask a further question, or with steer give the run a message",
		params: key, body: reflect.TypeFor[question](), files: true, status: accepted, result: reflect.TypeFor[started](), serve: s.followUp,
	}, {
		method: post, path: "/v1/runs/{id}/branches", name: "branch", summary: "Ask a question in place of an earlier one, in a new conversation",
		params: append([]param{run}, key...), body: reflect.TypeFor[question](), files: true, status: accepted, result: reflect.TypeFor[started](), serve: s.branch,
	}, {
		method: post, path: "/v1/runs/{id}/reruns", name: "rerun", summary: "Make the calls behind an answer again on new files, with no model, in a new conversation",
		params: append([]param{run}, key...), body: reflect.TypeFor[rerunRequest](), files: true, status: accepted, result: reflect.TypeFor[started](), serve: s.rerun,
	}, {
		method: post, path: "/v1/runs/{id}/cancel", name: "cancelRun", summary: "Cancel the latest run, unless it has ended",
		status: ok, result: result, serve: s.cancel,
	}, {
		method: post, path: "/v1/runs/{id}/resume", name: "resumeRun", summary: "Go on with a run that ended without its answer",
		status: accepted, result: reflect.TypeFor[started](), serve: s.resume,
	}, {
		method: get, path: "/v1/runs/{id}/approvals", name: "listApprovals", summary: "List what a run waits for: its plan, or calls with their real input",
		status: ok, result: reflect.TypeFor[waiting](), serve: s.approvals,
	}, {
		method: post, path: "/v1/runs/{id}/approvals", name: "decide", summary: "Decide on a call; the run goes on once none is left",
		body: reflect.TypeFor[decision](), status: ok, result: reflect.TypeFor[waiting](), serve: s.decide,
	}, {
		method: post, path: "/v1/runs/{id}/plan", name: "decidePlan", summary: "Accept, edit or reject the plan that a run waits at",
		body: reflect.TypeFor[planDecision](), status: ok, result: reflect.TypeFor[waiting](), serve: s.decidePlan,
	}, {
		method: get, path: "/v1/runs/{id}/files", name: "listFiles", summary: "List the files that were uploaded and made",
		status: ok, result: reflect.TypeFor[fileList](), serve: s.files,
	}, {
		method: http.MethodDelete, path: "/v1/runs/{id}/files", name: "deleteFiles", summary: "Delete the files of a conversation, and keep its record",
		status: ok, result: reflect.TypeFor[fileList](), serve: s.deleteFiles,
	}, {
		method: get, path: "/v1/runs/{id}/files/{name...}", name: "getFile", summary: "Download a file",
		params: []param{{"query", "seq", "integer", "Get the file as it was at this event; the default is the latest."}},
		shared: true, status: ok, media: "application/octet-stream", serve: s.download,
	}, {
		method: get, path: "/v1/conversations", name: "listConversations", summary: "List conversations, the pinned and then the newest first, or search them",
		params: []param{{"query", "q", "string", "Words that are all in a title, or in a question and its answer."}, limit, before},
		status: ok, result: reflect.TypeFor[conversationList](), serve: s.conversations,
	}, {
		method: get, path: "/v1/conversations/{id}", name: "getConversation", summary: "Read a conversation's title, link and total cost",
		shared: true, status: ok, result: listed, serve: s.conversation,
	}, {
		method: http.MethodPatch, path: "/v1/conversations/{id}", name: "arrangeConversation", summary: "Rename, pin or share a conversation",
		body: reflect.TypeFor[journal.Arrangement](), status: ok, result: listed, serve: s.arrange,
	}, {
		method: http.MethodDelete, path: "/v1/conversations/{id}", name: "deleteConversation", summary: "Stop a conversation and delete it, with its files",
		status: ok, media: "application/json", serve: s.deleteConversation,
	}, {
		method: get, path: "/v1/data", name: "getData", summary: "Describe the tables and documents that every conversation has",
		status: ok, result: reflect.TypeFor[panel](), serve: s.data,
	}, {
		method: get, path: "/v1/me", name: "getAccount", summary: "Read the user's name, limits, spending and stored bytes",
		status: ok, result: reflect.TypeFor[account](), serve: s.me,
	}, {
		method: get, path: "/metrics", name: "getMetrics", summary: "Read the metrics, in Prometheus's format",
		status: ok, media: "text/plain", serve: s.metrics,
	}, {
		method: get, path: "/healthz", name: "getHealth", summary: "Check that the server takes runs",
		public: true, status: ok, result: reflect.TypeFor[health](), serve: s.health,
	}, {
		method: get, path: "/openapi.json", name: "getOpenAPI", summary: "Read this document",
		public: true, status: ok, media: "application/json", serve: s.openAPI,
	}})
}

// withShared adds the twins by which the holder of a link reads a conversation.
func withShared(routes []route) []route {
	for _, rt := range routes {
		if _, rest, _ := strings.Cut(rt.path, "{id}"); rt.shared {
			rt.path, rt.name, rt.summary = "/v1/shared/{link}"+rest, rt.name+"Shared", rt.summary+", by its link"
			routes = append(routes, rt)
		}
	}
	return routes
}

// handle carries out a request for its user, who sees only their own part of the journal or the conversation of a link.
func (s *Server) handle(rt route, c *call) (err error) {
	if !rt.public {
		if c.user, err = s.identify(c.Request); err != nil {
			return err
		}
		c.store = s.runner.store.For(c.user.Name)
	}
	if c.link != "" {
		if err := s.followLink(c); err != nil {
			return err
		}
	}
	return rt.serve(c)
}

func (s *Server) mux() http.Handler {
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for _, rt := range s.routes() {
		methods[rt.path] = append(methods[rt.path], rt.method)
		mux.HandleFunc(rt.method+" "+rt.path, func(w http.ResponseWriter, r *http.Request) {
			if err := s.handle(rt, &call{w: w, Request: r, id: r.PathValue("id"), link: r.PathValue("link"), status: rt.status}); err != nil {
				s.fail(w, r, err)
			}
		})
	}
	for path, allowed := range methods {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			s.fail(w, r, refuse(http.StatusMethodNotAllowed, "use %s", strings.Join(allowed, " or ")))
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.fail(w, r, refuse(http.StatusNotFound, "there is no such route: /openapi.json lists them"))
	})
	if s.cfg.SignIn != nil {
		mux.Handle("/auth/", s.cfg.SignIn)
	}
	servePage(mux)
	return mux
}
