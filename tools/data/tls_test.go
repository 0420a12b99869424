package data_test

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/reckon/reckon/tools/data"
)

// notLoopback reaches the servers of these tests, but counts as another machine.
const notLoopback = "0.0.0.0"

func openError(t *testing.T, spec string) string {
	db, err := data.Open(t.Context(), data.Config{Sources: sources(t, spec), CacheDir: t.TempDir()})
	if err == nil {
		db.Close()
	}
	return fmt.Sprint(err)
}

func TestAnotherMachineNeedsTLSUnlessTheURLSaysOtherwise(t *testing.T) {
	t.Setenv("PGSSLMODE", "")
	for engine, plain := range map[string]string{"postgres": "sslmode=disable", "mysql": "tls=false"} {
		t.Run(engine, func(t *testing.T) {
			u, _ := url.Parse(newFixture(t, engine).spec)
			u.RawQuery = ""
			wantRows(t, open(t, data.Config{}, u.String()), "SELECT count(*) FROM items", "[[3]]")
			u.Host = net.JoinHostPort(notLoopback, u.Port())
			wantText(t, openError(t, u.String()), "cannot connect", plain)
			wantRows(t, open(t, data.Config{}, u.String()+"?"+plain), "SELECT count(*) FROM items", "[[3]]")
		})
	}
}

// tlsServer returns the port of a server that begins TLS as the engine does, with a certificate
// for 127.0.0.1 that the file ca vouches for. It answers every login with the error "login received".
func tlsServer(t *testing.T, engine string) (port, ca string) {
	web := httptest.NewTLSServer(nil) // only for its certificate
	web.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	packet := func(number byte, body string) string { return string([]byte{byte(len(body)), 0, 0, number}) + body }
	// The greeting, the size of the client's request for TLS, the consent, and the error.
	greeting, requestSize, consent, refusal := "", int64(8), "S", "E\x00\x00\x00\x1cSFATAL\x00Mlogin received\x00\x00"
	if engine == "mysql" {
		greeting = packet(0, "\x0a8.0.0\x00\x01\x00\x00\x0012345678\x00\x01\x8a\x2d\x02\x00\x08\x00\x15"+strings.Repeat("\x00", 10)+"123456789012\x00mysql_native_password\x00")
		requestSize, consent, refusal = 36, "", packet(3, "\xff\x15\x04#28000login received")
	}
	serve := func(conn net.Conn) { // the client reports whatever fails here
		defer conn.Close()
		fmt.Fprint(conn, greeting)
		_, _ = io.CopyN(io.Discard, conn, requestSize)
		fmt.Fprint(conn, consent)
		secure := tls.Server(conn, &tls.Config{Certificates: web.TLS.Certificates})
		if _, err := secure.Read(make([]byte, 4096)); err == nil {
			fmt.Fprint(secure, refusal)
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return port, write(t, t.TempDir(), "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})))
}

func TestNoLoginIsSentToAnUnverifiedMachine(t *testing.T) {
	t.Setenv("PGSSLMODE", "")
	for engine, c := range map[string]struct{ trusted, unverified string }{
		"postgres": {"sslmode=verify-full&sslrootcert=", "sslmode=require"},
		"mysql":    {"ssl-ca=", "tls=skip-verify"},
	} {
		t.Run(engine, func(t *testing.T) {
			port, ca := tlsServer(t, engine)
			connect := func(host, parameters string) string {
				return openError(t, fmt.Sprintf("%s://al:pw@%s:%s/shop?%s", engine, host, port, parameters))
			}
			wantText(t, connect(notLoopback, ""), "failed to verify certificate", c.unverified)
			wantText(t, connect(notLoopback, c.trusted+ca), "not "+notLoopback)
			for _, got := range []string{connect("127.0.0.1", ""), connect("127.0.0.1", c.trusted+ca), connect(notLoopback, c.unverified)} {
				wantText(t, got, "login received")
			}
		})
	}
}
