package server

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/sjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/outdir"
	"github.com/reckon/reckon/internal/schema"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/record"
)

const (
	maxBody  = 1 << 20 // of JSON, or of a form's fields
	maxFiles = 20      // in one request
	maxKey   = 255
)

// A question is the body of a request that starts a run.
type question struct {
	Question    string       `json:"question"`
	MaxCost     *float64     `json:"max_cost,omitempty" jsonschema:"dollars; at most the server's limit"`
	MaxRounds   *int         `json:"max_rounds,omitempty" jsonschema:"at most the server's limit"`
	Depth       reckon.Depth `json:"depth,omitempty" jsonschema:"auto, off, quick, standard, deep or maximum; the default is the server's"`
	Plan        *bool        `json:"plan,omitempty" jsonschema:"whether a plan comes first; the default is the server's"`
	ReviewPlan  bool         `json:"review_plan,omitempty" jsonschema:"park the run at its plan, until that is decided on"`
	Interactive bool         `json:"interactive,omitempty" jsonschema:"let the model put questions, which park the run as approvals do"`
	Steer       bool         `json:"steer,omitempty" jsonschema:"if the latest run has not ended, give it this as a message and cancel nothing"`
}

// A message is a question as it was received.
type message struct {
	question
	key    string
	digest string   // of all the rest
	dir    string   // holds the files
	names  []string // of the files
	placed bool     // it has a place among the requests that bring or import files
	size   int64    // of them all

	attachments []reckon.Attachment
	rerun       *record.Rerun
	remarks     []string // on its files, for the user and the model
}

// schemaOf returns the schema of a request's body. It takes no other fields,
// so that a request for what only the operator may set is refused, not ignored.
func schemaOf(t reflect.Type) []byte {
	inferred, err := schema.Infer(t)
	if err == nil {
		inferred, err = sjson.SetBytes(inferred, "additionalProperties", false)
	}
	if err != nil {
		panic(err) // the types are this package's own
	}
	return inferred
}

func decoderOf[T any]() func([]byte) (T, error) {
	compiled := sync.OnceValues(func() (*schema.Schema, error) { return schema.Compile(schemaOf(reflect.TypeFor[T]())) })
	return func(body []byte) (v T, err error) {
		s, err := compiled()
		if err != nil {
			return v, err
		}
		if err = s.Validate(body); err == nil {
			err = schema.Decode(body, &v)
		}
		if err != nil {
			return v, refuse(http.StatusBadRequest, "the body is not valid: %v", err)
		}
		return v, nil
	}
}

var (
	decodeQuestion     = decoderOf[question]()
	decodeRerun        = decoderOf[rerunRequest]()
	decodeDecision     = decoderOf[decision]()
	decodePlanDecision = decoderOf[planDecision]()
	decodeArrangement  = decoderOf[journal.Arrangement]()
)

// patientBody is a request's body that fails if the client stops sending.
type patientBody struct {
	io.ReadCloser
	control *http.ResponseController
}

func (b patientBody) Read(p []byte) (int, error) {
	_ = b.control.SetReadDeadline(time.Now().Add(patience)) // not every writer has deadlines
	n, err := b.ReadCloser.Read(p)
	if err == nil || err == io.EOF {
		_ = b.control.SetReadDeadline(time.Time{})
		return n, err
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return n, overLimit(tooLarge.Limit)
	}
	return n, refuse(http.StatusBadRequest, "the body did not arrive whole")
}

func overLimit(limit int64) error {
	return refuse(http.StatusRequestEntityTooLarge, "the request is over the limit of %s", humanize.IBytes(uint64(limit)))
}

func (c *call) limitBody(limit int64) error {
	if c.ContentLength > limit {
		return overLimit(limit)
	}
	c.Body = patientBody{http.MaxBytesReader(c.w, c.Body, limit), http.NewResponseController(c.w)}
	return nil
}

func (c *call) readBody() ([]byte, error) {
	if err := c.limitBody(maxBody); err != nil {
		return nil, err
	}
	return io.ReadAll(c.Body)
}

// bodyOf reads a request's JSON.
func bodyOf[T any](c *call, decode func([]byte) (T, error)) (v T, err error) {
	body, err := c.readBody()
	if err != nil {
		return v, err
	}
	return decode(body)
}

// receive reads a question, as JSON or as a form with files. The files last until done is called.
func (s *Server) receive(c *call) (m *message, done func(), err error) {
	return s.receiveWith(c, func(m *message, body []byte) (fields any, err error) {
		m.question, err = decodeQuestion(body)
		return m.question, err
	})
}

// receiveWith is receive for a request whose fields decode reads.
func (s *Server) receiveWith(c *call, decode func(*message, []byte) (fields any, err error)) (m *message, done func(), err error) {
	m = &message{key: c.Header.Get("Idempotency-Key"), dir: filepath.Join(s.runner.cfg.Dir, "incoming-"+newID())}
	dir := m.dir
	done = func() { os.RemoveAll(dir) }
	if len(m.key) > maxKey {
		return m, done, refuse(http.StatusBadRequest, "an idempotency key has at most %d bytes", maxKey)
	}
	var body []byte
	digest := sha256.New()
	if media, _, _ := mime.ParseMediaType(c.Header.Get("Content-Type")); media != "multipart/form-data" {
		body, err = c.readBody()
	} else {
		if err = c.limitBody(s.cfg.MaxUpload); err != nil {
			return m, done, err
		}
		var leave func()
		if leave, err = s.placeForFiles(c); err != nil {
			return m, done, err
		}
		m.placed = true
		done = func() {
			os.RemoveAll(dir)
			leave()
		}
		body, err = m.readForm(c.Request, digest)
	}
	var fields any
	if err == nil {
		fields, err = decode(m, body)
	}
	if err != nil {
		return m, done, err
	}
	_ = json.NewEncoder(digest).Encode(fields) // they came from JSON
	m.digest = fmt.Sprintf("%x", digest.Sum(nil))
	return m, done, nil
}

// readForm saves a form's files, and returns its other fields as JSON.
func (m *message) readForm(r *http.Request, digest io.Writer) ([]byte, error) {
	form, err := r.MultipartReader()
	fields, room := map[string]any{}, int64(maxBody)
	for parts := 0; err == nil; parts++ {
		var part *multipart.Part
		if part, err = form.NextPart(); err == io.EOF { //nolint:errorlint // a form that is cut short wraps it
			return json.Marshal(fields)
		} else if err != nil {
			break
		}
		switch name := part.FormName(); {
		case parts > 2*maxFiles || part.FileName() != "" && len(m.names) == maxFiles:
			err = refuse(http.StatusRequestEntityTooLarge, "a request has at most %d files", maxFiles)
		case part.FileName() != "":
			err = m.save(part, digest)
		default:
			var value []byte
			value, err = io.ReadAll(io.LimitReader(part, room+1))
			room -= int64(len(value))
			switch {
			case room < 0:
				err = overLimit(maxBody)
			case name != "question" && json.Valid(value):
				fields[name] = json.RawMessage(value)
			default:
				fields[name] = string(value)
			}
		}
	}
	if _, ours := errors.AsType[*os.PathError](err); ours || errors.As(err, new(*refusal)) {
		return nil, err
	}
	return nil, refuse(http.StatusBadRequest, "the form is not valid: %v", err)
}

func (m *message) save(part *multipart.Part, digest io.Writer) error {
	content := sha256.New()
	saved, err := outdir.Save(m.dir, strings.ReplaceAll(part.FileName(), `\`, "/"), io.TeeReader(part, content))
	if err != nil {
		return err
	}
	info, err := os.Stat(saved)
	if err != nil {
		return err
	}
	m.names, m.size = append(m.names, filepath.Base(saved)), m.size+info.Size()
	_, err = fmt.Fprintf(digest, "%q %x\n", filepath.Base(saved), content.Sum(nil))
	return err
}
