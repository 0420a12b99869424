package reckon_test

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	rt "github.com/reckon/reckon/reckontest"
)

func TestAPDFIsBoundedByItsPagesWhereTokensCannotBeCounted(t *testing.T) {
	scan := reckon.Attachment{Data: []byte(tinyPDF + strings.Repeat("%", 2<<20))}
	agent, _ := start(t, reckon.Config{Platform: &claude.Platform{Name: "a cloud"}}, rt.Say("A scan."))
	watch(t, agent.Stream(t.Context(), "What is it?", scan), reckon.Done)
}

func TestPagesAreFoundInObjectStreams(t *testing.T) {
	agent, _ := start(t, reckon.Config{})
	tokens := func(pages int) int {
		var packed bytes.Buffer
		w := zlib.NewWriter(&packed)
		fmt.Fprint(w, "<</Type/Pages>><</Type/PageLabel>>", strings.Repeat("<</Type/Page/Parent 1 0 R>>", pages))
		equal(t, "close", w.Close(), nil)
		e, err := agent.Estimate("Sum it up.", reckon.Attachment{Data: fmt.Appendf(nil, "%%PDF-1.5\n1 0 obj<</Type/ObjStm>>stream\r\n%s\nendstream\n%%%%EOF", &packed)})
		if err != nil {
			t.Fatal(err)
		}
		return e.InputTokens
	}
	equal(t, "tokens of 40 more pages", tokens(42)-tokens(2), 40*3000)
}
