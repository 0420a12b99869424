package redact

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestJSON(t *testing.T) {
	r := New(Config{Secrets: []string{"open sesame", "86753090"}})
	for _, doc := range []string{
		`{"a": [1.5e3, true, null, "x\n\\"], "token": "ETH", "password": null, "api_key": "", "key": "a1b2c3d4e5"}`,
		`{"password": {"type": "string", "title": "Word"}, "required": ["password", "user"]}`,
		`{ "Password" : "«two words»", "n": 1.0, "apiKey": ["«a»", "«b»"], "user": "ada" }`,
		`{"pass\u0077ord": "«a»"}`, `{"token": "«` + fake(20) + `»"}`, `{"Authorization": "«Basic YTpi»"}`,
		`{"password": "«true»"}`, `[{"name": "DB_PASSWORD", "value": "«a»"}, {"value": "b"}, {"name": "PORT", "value": "c"}]`,
		`["«\u006fpen\u0020sesame»"]`, `{"«` + apiKey + `»": 1}`, `"a\n«\u0041KIA` + strings.ToUpper(fake(16)) + `»\t<é>"`,
		`"https://a:«b\/c»@d"`, `{"body": "{\"password\": \"«a»\"}"}`,
		`not JSON: «` + apiKey + `»`, `{"cut": "«` + apiKey + `»`,
	} {
		in := []byte(unmark(doc))
		got, want := r.JSON(in), marked.ReplaceAllLiteralString(doc, placeholders[credential])
		if string(got) != want {
			t.Errorf("JSON(%s)\n got %s\nwant %s", in, got, want)
		}
		if string(in) != unmark(doc) || want == doc && &got[0] != &in[0] {
			t.Errorf("JSON(%s) changed its input, or copied one that is clean", doc)
		}
	}
	got := r.JSON([]byte(`{"password":1234,"n":86753090}`))
	if want := `{"password":"[REDACTED_CREDENTIAL]","n":"[REDACTED_CREDENTIAL]"}`; string(got) != want {
		t.Errorf("numbers: got %s, want %s", got, want)
	}
	if doc := `{"password":"a"}`; string(New(Config{OnlySecrets: true}).JSON([]byte(doc))) != doc {
		t.Error("OnlySecrets went by a key's name")
	}
}

func TestUnescapeAgreesWithEncodingJSON(t *testing.T) {
	piece := rapid.SampledFrom(strings.Fields(`a u é \\ \" \/ \b \f \n \r \t \u0041 \u00E9 \ud83d \ude00 \ufffd`))
	rapid.Check(t, func(t *rapid.T) {
		s := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		var want string
		if err := json.Unmarshal([]byte(`"`+s+`"`), &want); err != nil || string(unescape(nil, s)) != want {
			t.Fatalf("got %q; want %q, %v", unescape(nil, s), want, err)
		}
	})
}
