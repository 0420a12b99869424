package wire

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/internal/recording/events"
)

type deaf struct{ Journey }

func (deaf) Delta(string, string) {}
func (deaf) Input(_, _, _ string) {}
func (deaf) Closed(claude.Block)  {}

const sampleMessage = `{"id":"msg_1","stop_reason":"tool_use","usage":{"input_tokens":5,"output_tokens":9},"content":[
	{"type":"thinking","thinking":"Hm, \"é\" 😀","signature":"c2ln"},{"type":"redacted_thinking","data":"ZA=="},
	{"type":"text","text":"So.","citations":[{"url":"u"}]},{"type":"compaction","content":"Earlier."},
	{"type":"server_tool_use","id":"s","name":"web_search","input":{"q":1}},{"type":"tool_use","id":"t","name":"f","input":{"a":[1.0,"\n"]}}]}`

func assemble(stream string) (*Reply, error) {
	a := assembler{listener: deaf{}, reply: &Reply{}}
	return a.reply, a.read(strings.NewReader(stream), func() {})
}

// stream returns a reply of one block, from the members of its opening and of its deltas.
func stream(opening string, deltas ...string) string {
	s := events.Frame("message_start", `"message":{}`) + events.Frame("content_block_start", `"index":0,"content_block":{`+opening+`}`)
	for _, d := range deltas {
		s += events.Frame("content_block_delta", `"index":0,"delta":{`+d+`}`)
	}
	return s + events.Frame("content_block_stop", `"index":0`) + events.Frame("message_delta", `"delta":{"stop_reason":"end_turn"}`) + events.Frame("message_stop", "")
}

var seeds = []string{
	events.Join(events.Of(sampleMessage, nil)),
	events.Join(events.Of(sampleMessage, map[int]events.Flaw{5: {Input: `{"a":`}})),
	stream(`"type":"text","text":"\ud800"`),
	stream(`"type":"text","text":"a"`, "\"type\":\"text_delta\",\"text\":\"\xff\\ud83d\""),
	stream(`"type":"text","text":"a","text":"b"`, `"type":"text_delta","text":"c"`),
	stream(`"type":"text","text":"a"`, `"type":"compaction_delta","text":"b"`),
	stream(`"type":"x","x":["\ud800"]`, `"type":"x_delta","caller":"c"`),
	stream(`"type":"text","citations":[1 ] `, `"type":"citations_delta","citation":{ }`),
	stream(`"type":"tool_use","id":"t"`, `"type":"input_json_delta","partial_json":"null"`),
	stream(`"type":"tool_use","id":"t","input":"{}"`),
	strings.Replace(stream(`"type":"text","text":"a"`), `stop","index":0`, `stop","index":03`, 1),
	strings.Replace(stream(`"type":"text","text":""`, `"type":"text_delta","text":"a"`), `"index":0,"delta"`, `"index":00,"delta"`, 1),
}

func FuzzAssembler(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(checkAssembly)
}

// TestMutatedStreams is a seeded fuzz that swaps tokens, so that most events stay JSON.
func TestMutatedStreams(t *testing.T) {
	split := regexp.MustCompile(`"(\\.|[^"\\])*"|\d+|[^"\d]`)
	values := append(regexp.MustCompile(`"\w*"`).FindAllString(strings.Join(seeds, ""), -1), "null", "0", "1", "-1", "{}", "[]", "[{}]", `"\ud83d"`, "\"\xff\"", "}", "")
	var tokens [][]string
	for _, seed := range seeds {
		tokens = append(tokens, split.FindAllString(seed, -1))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range corpus.Size(2000, 200_000) {
		mutant := slices.Clone(tokens[random.IntN(len(tokens))])
		for swaps := 1 + random.IntN(3); swaps > 0; {
			if i := random.IntN(len(mutant)); strings.ContainsAny(mutant[i], `"0123456789`) {
				mutant[i], swaps = values[random.IntN(len(values))], swaps-1
			}
		}
		checkAssembly(t, strings.Join(mutant, ""))
	}
}

// checkAssembly checks that whatever is accepted can be stored, answered and sent back.
func checkAssembly(t *testing.T, stream string) {
	reply, err := assemble(stream)

	// The short way through a delta, and the way that the bytes arrive, change nothing.
	slow := assembler{listener: deaf{}, reply: &Reply{}}
	slowErr := slow.read(iotest.OneByteReader(strings.NewReader(strings.ReplaceAll("\n"+stream, "\ndata: {", "\ndata:{"))), func() {})
	if (err == nil) != (slowErr == nil) || err == nil && !reflect.DeepEqual(reply.Blocks, slow.reply.Blocks) {
		t.Fatalf("%q is read in two ways: %v, %v", stream, err, slowErr)
	}
	if err != nil {
		return
	}
	for _, b := range reply.Blocks {
		if !jsontext.Value(b.Raw).IsValid(jsontext.AllowDuplicateNames(true)) || !utf8.ValidString(b.Text) {
			t.Fatalf("block %s cannot be sent", b.Raw)
		}
		var stored claude.Block
		if err := json.Unmarshal(b.Raw, &stored); err != nil || !reflect.DeepEqual(stored, b) {
			t.Fatalf("block %s is read back differently: %q, %q, %v", b.Raw, b.Text, stored.Text, err)
		}
		if b.Type == claude.TypeToolUse && (b.ID == "" || b.Input[0] != '{') {
			t.Fatalf("call %s cannot be answered", b.Raw)
		}
	}
}

func TestAReplyCutAnywhereIsAnError(t *testing.T) {
	whole := events.Join(events.Of(sampleMessage, nil))
	for n := range strings.LastIndex(whole, "\n\nevent: message_stop") {
		if _, err := assemble(whole[:n]); err == nil || !err.(*claude.Error).Retryable { //nolint:errorlint // read returns nothing else
			t.Fatalf("cut after %d bytes: got %v, want an error to retry", n, err)
		}
	}
}

func TestStreamsAsOtherServersWriteThem(t *testing.T) {
	whole := events.Join(events.Of(sampleMessage, nil))
	want, err := assemble(whole)
	if err != nil || len(want.Blocks) != 6 {
		t.Fatalf("got %d blocks, %v", len(want.Blocks), err)
	}
	for name, stream := range map[string]string{
		"CRLF":     strings.ReplaceAll(whole, "\n", "\r\n"),
		"spaces":   strings.ReplaceAll(whole, `","index":`, `", "index": `),
		"no names": strings.ReplaceAll(whole, "event: ", ": "),
	} {
		if got, err := assemble(stream); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestOpenBlocksMayInterleave(t *testing.T) {
	delta := func(index, text string) string {
		return events.Frame("content_block_delta", `"index":`+index+`,"delta":{"type":"text_delta","text":"`+text+`"}`)
	}
	before, after, _ := strings.Cut(stream(`"type":"text","text":""`), "event: content_block_stop")
	reply, err := assemble(before + events.Frame("content_block_start", `"index":1,"content_block":{"type":"text","text":""}`) +
		delta("1", "c") + delta("0", "a") + delta("1", "d") + events.Frame("content_block_stop", `"index":1`) + delta("0", "b") + after)
	if err != nil || reply.Blocks[0].Text+reply.Blocks[1].Text != "abcd" {
		t.Errorf("got %+v, %v", reply.Blocks, err)
	}
}
