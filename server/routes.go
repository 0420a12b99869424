package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reckon/reckon"
)

// A route is one operation of the API. The mux and the OpenAPI document are both made of these.
type route struct {
	method, path  string
	name, summary string
	public        bool // it needs no token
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
	return []route{{
		method: post, path: "/v1/runs", name: "startRun", summary: "Start a run in a new conversation",
		params: key, body: reflect.TypeFor[question](), files: true, status: accepted, result: reflect.TypeFor[started](), serve: s.start,
	}, {
		method: get, path: "/v1/runs", name: "listRuns", summary: "List the latest run of each conversation, newest first",
		params: []param{{"query", "limit", "integer", "1 to 200; the default is 50."}, {"query", "before", "string", "The next of the previous page."}},
		status: ok, result: reflect.TypeFor[listing](), serve: s.list,
	}, {
		method: get, path: "/v1/runs/{id}", name: "getRun", summary: "Read the latest run as it stands",
		status: ok, result: result, serve: s.get,
	}, {
		method: get, path: "/v1/runs/{id}/events", name: "streamEvents", summary: "Stream a conversation's events until its latest run ends",
		params: []param{{"header", "Last-Event-ID", "integer", "The last id that was received."}},
		status: ok, result: reflect.TypeFor[reckon.Event](), media: "text/event-stream", serve: s.events,
	}, {
		method: get, path: "/v1/runs/{id}/view", name: "streamView", summary: "Stream a conversation as the page shows it",
		params: []param{{"query", "from", "integer", "Leave out so many runs."}},
		status: ok, result: reflect.TypeFor[scene](), media: "text/event-stream", serve: s.view,
	}, {
		method: get, path: "/v1/runs/{id}/report", name: "getReport", summary: "Download a conversation's report",
		status: ok, media: "text/html", serve: s.report,
	}, {
		method: post, path: "/v1/runs/{id}/messages", name: "followUp", summary: "Ask a further question",
		params: key, body: reflect.TypeFor[question](), files: true, status: accepted, result: reflect.TypeFor[started](), serve: s.followUp,
	}, {
		method: post, path: "/v1/runs/{id}/cancel", name: "cancelRun", summary: "Cancel the latest run, unless it has ended",
		status: ok, result: result, serve: s.cancel,
	}, {
		method: post, path: "/v1/runs/{id}/resume", name: "resumeRun", summary: "Go on with a run that ended without its answer",
		status: accepted, result: reflect.TypeFor[started](), serve: s.resume,
	}, {
		method: get, path: "/v1/runs/{id}/approvals", name: "listApprovals", summary: "List the calls that await approval, with their real input",
		status: ok, result: reflect.TypeFor[waiting](), serve: s.approvals,
	}, {
		method: post, path: "/v1/runs/{id}/approvals", name: "decide", summary: "Decide on a call; the run goes on once none is left",
		body: reflect.TypeFor[decision](), status: ok, result: reflect.TypeFor[waiting](), serve: s.decide,
	}, {
		method: get, path: "/v1/runs/{id}/files", name: "listFiles", summary: "List the files that were uploaded and made",
		status: ok, result: reflect.TypeFor[fileList](), serve: s.files,
	}, {
		method: http.MethodDelete, path: "/v1/runs/{id}/files", name: "deleteFiles", summary: "Delete the files of a conversation, and keep its record",
		status: ok, result: reflect.TypeFor[fileList](), serve: s.deleteFiles,
	}, {
		method: get, path: "/v1/runs/{id}/files/{name...}", name: "getFile", summary: "Download a file",
		params: []param{{"query", "seq", "integer", "Get the file as it was at this event; the default is the latest."}},
		status: ok, media: "application/octet-stream", serve: s.download,
	}, {
		method: get, path: "/v1/me", name: "getAccount", summary: "Read the token's name, limits, spending and stored bytes",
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
	}}
}

func (s *Server) mux() http.Handler {
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for _, rt := range s.routes() {
		methods[rt.path] = append(methods[rt.path], rt.method)
		mux.HandleFunc(rt.method+" "+rt.path, func(w http.ResponseWriter, r *http.Request) {
			c := &call{w: w, Request: r, user: s.users.bearer(r), id: r.PathValue("id"), status: rt.status}
			if c.user == nil && !rt.public {
				w.Header().Set("WWW-Authenticate", "Bearer")
				s.fail(w, r, refuse(http.StatusUnauthorized, "send a token of this server, as Authorization: Bearer TOKEN"))
			} else if err := rt.serve(c); err != nil {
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
	servePage(mux)
	return mux
}

// A call is one request to the API.
type call struct {
	*http.Request
	*user
	w      http.ResponseWriter
	id     string // of the conversation in the path
	status int    // of success
}

// patience is how long a client may take to send or to take a piece of data.
const patience = 30 * time.Second

// allow gives the client time, from now on, to take what is written.
func allow(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(patience)) // not every writer has deadlines
}

// Write writes to the client, and fails if that has stopped reading.
func (c *call) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, 64<<10) {
		allow(c.w)
		n, err := c.w.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (c *call) reply(v any) error {
	writeJSON(c.w, c.status, v)
	return nil
}

// number returns a whole number that a client gave as text, or otherwise if it gave none.
func number(name, text string, otherwise, least, most int) (int, error) {
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, refuse(http.StatusBadRequest, "%s must be a whole number from %d to %d", name, least, most)
	}
	return n, nil
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	allow(w)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // it fails only if the client has left
}

// A refusal is an error that the client is told of.
type refusal struct {
	Message string `json:"error" jsonschema:"what went wrong, and how to do better"`

	status int
	wait   time.Duration // before another try
}

func (r *refusal) Error() string { return r.Message }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{Message: fmt.Sprintf(format, args...), status: status}
}

func (r *refusal) retryAfter(d time.Duration) *refusal {
	r.wait = d
	return r
}

var errNoRun = refuse(http.StatusNotFound, "there is no such run")

func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	refused, ok := errors.AsType[*refusal](err)
	switch {
	case ok:
	case errors.Is(err, reckon.ErrNotFound):
		refused = errNoRun
	case errors.Is(err, reckon.ErrBusy):
		refused = refuse(http.StatusConflict, "the conversation is busy with another request").retryAfter(time.Second)
	default:
		refused = refuse(http.StatusInternalServerError, "the server has failed, and its log says why")
		if r.Context().Err() == nil {
			s.cfg.Log.Error("a request failed", "route", r.Pattern, "error", err)
		}
	}
	if refused.wait > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int((refused.wait+time.Second-1)/time.Second)))
	}
	writeJSON(w, refused.status, refused)
}
