package server

import (
	"cmp"
	"encoding/json"
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/sjson"

	"github.com/reckon/reckon/internal/schema"
)

type object = map[string]any

// A document is an OpenAPI document in the making.
type document struct {
	schemas object
	err     error
}

// openAPI describes the routes from their table and their Go types.
func (s *Server) openAPI(c *call) error {
	d := &document{schemas: object{}}
	paths := map[string]object{}
	for _, rt := range s.routes() {
		path := strings.ReplaceAll(rt.path, "...", "")
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path][strings.ToLower(rt.method)] = d.operation(rt)
	}
	if d.err != nil {
		return d.err
	}
	return c.reply(object{
		"openapi":    "3.1.0",
		"info":       object{"title": "reckon", "version": "1", "description": "Start, watch and steer the runs of an agent."},
		"security":   []object{{"token": []string{}}},
		"paths":      paths,
		"components": object{"schemas": d.schemas, "securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}}},
	})
}

func (d *document) operation(rt route) object {
	params := []object{}
	for _, match := range regexp.MustCompile(`\{(\w+)`).FindAllStringSubmatch(rt.path, -1) {
		params = append(params, object{"in": "path", "name": match[1], "required": true, "schema": object{"type": "string"}})
	}
	for _, p := range rt.params {
		params = append(params, object{"in": p.in, "name": p.name, "description": p.about, "schema": object{"type": p.kind}})
	}
	op := object{"operationId": rt.name, "summary": rt.summary, "parameters": params, "responses": object{
		strconv.Itoa(rt.status): d.response(http.StatusText(rt.status), rt.media, rt.result),
		"default":               d.response("A refusal or a failure", "", reflect.TypeFor[refusal]()),
	}}
	if rt.public {
		op["security"] = []object{}
	}
	if rt.body != nil {
		body := schemaOf(rt.body)
		content := object{"application/json": object{"schema": d.refer(rt.body, body)}}
		if rt.files {
			form, err := sjson.SetBytes(body, "properties.file", object{"type": "array", "maxItems": maxFiles, "items": object{"type": "string", "format": "binary"}})
			content["multipart/form-data"], d.err = object{"schema": json.RawMessage(form)}, cmp.Or(d.err, err)
		}
		op["requestBody"] = object{"required": true, "content": content}
	}
	return op
}

func (d *document) response(description, media string, t reflect.Type) object {
	content := object{}
	if t != nil {
		inferred, err := schema.Infer(t)
		content["schema"], d.err = d.refer(t, inferred), cmp.Or(d.err, err)
	}
	return object{"description": description, "content": object{cmp.Or(media, "application/json"): content}}
}

// refer adds the schema of a type to the components, and returns a reference to it.
func (d *document) refer(t reflect.Type, schema json.RawMessage) object {
	name := strings.ToUpper(t.Name()[:1]) + t.Name()[1:]
	d.schemas[name] = schema
	return object{"$ref": "#/components/schemas/" + name}
}
