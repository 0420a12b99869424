package main

import (
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/oidcprovider"
)

func TestServeSignsPeopleInWithTheirOwnCaps(t *testing.T) {
	t.Parallel()
	dir, provider := t.TempDir(), oidcprovider.Start(t)
	writeIn(t, dir, "team.yaml", "Ada@example.com: {daily-cost: 50}\n\"*@example.com\": {}\n")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	cmd := serveCommand(t, dir, relaying(t).URL, "--code", "off", "--tokens", "team.yaml", "--daily-cost", "6", "--addr", free.Addr().String(),
		"--oidc-issuer", provider.URL, "--oidc-client", oidcprovider.ClientID, "--url", "http://"+free.Addr().String())
	cmd.Env = append(cmd.Env, "RECKON_OIDC_SECRET="+oidcprovider.ClientSecret)
	h := startHost(t, cmd)
	for email, want := range map[string]string{
		"ada@example.com": `"daily_usd":50`, "bob@example.com": `"daily_usd":6`, "eve@notexample.com": "sign in first", "example.com": "sign in first",
	} {
		provider.Next(map[string]any{"email": email})
		jar, _ := cookiejar.New(nil)
		var text []byte
		for _, path := range []string{"/auth/sign-in", "/v1/me"} {
			resp, err := (&http.Client{Jar: jar}).Get(h.url + path)
			if err != nil {
				t.Fatal(err)
			}
			text, _ = io.ReadAll(resp.Body)
			resp.Body.Close()
		}
		if !strings.Contains(string(text), want) {
			t.Errorf("%s: %s", email, text)
		}
	}
	if token := h.printed(`Token: (\w+)`); token != "" {
		t.Error("the server made a token that nobody asked for")
	}
}

func TestServeGivesTheWholeOfACutTableAsItWas(t *testing.T) {
	t.Parallel()
	h := startHost(t, serveCommand(t, t.TempDir(), relaying(t).URL, "--code", "off")).signIn()
	const sql = `SELECT i, code, -0.05::DECIMAL(9,2) AS small, -12345678901234567890.5::DECIMAL(30,1) AS large, -3::INTEGER AS n, 0.1::DOUBLE AS x, ` +
		`DATE '1969-12-31' AS day, TIMESTAMP '2026-01-02 03:04:05.5' AS moment, TIME '23:59:01' AS clock, true AS yes, NULL::VARCHAR AS nothing FROM range(2000) r(i), codes ORDER BY i`
	run := h.ask("/v1/runs", `query_database {"sql":"`+sql+`"}`, "codes.csv", "code\n=old\n")
	h.outcome(run)
	h.ask(run+"/messages", `query_database {"sql":"SELECT 1"}`, "codes.csv", "code\nnew\n")
	h.outcome(run)
	_, called, _ := strings.Cut(h.get(run+"/events"), "event: call\ndata: ")
	got := h.get(run + "/tables/" + gjson.Get(called, "call.id").Str + "?run=0")
	const last = "\n1999,'=old,-0.05,-12345678901234567890.5,-3,0.1,1969-12-31,2026-01-02 03:04:05.5,23:59:01,true,\n"
	if strings.Count(got, "\n") != 2001 || !strings.HasSuffix(got, last) {
		t.Errorf("%d lines, ending in %q", strings.Count(got, "\n"), got[max(len(got)-200, 0):])
	}
}
