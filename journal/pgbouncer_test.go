package journal

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// behindPgBouncer starts a PgBouncer in front of a database, and returns the URL
// through it. It is in session mode unless the settings say otherwise.
func behindPgBouncer(t testing.TB, where, settings string) string {
	const program = "/usr/sbin/pgbouncer"
	if _, err := os.Stat(program); err != nil {
		t.Skip("PgBouncer is not installed; source .ci/databases")
	}
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	free.Close()
	u, dir := must(url.Parse(where)), t.TempDir()
	password, _ := u.User.Password()
	if os.Getuid() == 0 {
		settings += "\nuser = nobody"
	}
	users, config := filepath.Join(dir, "users"), filepath.Join(dir, "pgbouncer.ini")
	must(0, os.WriteFile(users, fmt.Appendf(nil, "%q %q\n", u.User.Username(), password), 0o600))
	must(0, os.WriteFile(config, fmt.Appendf(nil, `[databases]
* = host=%s port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
default_pool_size = 90
%s
`, u.Hostname(), u.Port(), free.Addr().(*net.TCPAddr).Port, users, settings), 0o600))

	pooler := exec.Command(program, "-q", config)
	must(0, pooler.Start())
	t.Cleanup(func() {
		_ = pooler.Process.Kill()
		_ = pooler.Wait()
	})
	u.Host = free.Addr().String()
	eventually(t, "PgBouncer", func() bool {
		conn, err := net.Dial("tcp", u.Host)
		return err == nil && conn.Close() == nil
	})
	return u.String()
}

func TestSettingsPassThroughPgBouncer(t *testing.T) {
	for _, settings := range []string{"", "ignore_startup_parameters = search_path, default_transaction_isolation"} {
		direct := inPostgres(t)
		s := open(t, behindPgBouncer(t, direct+"&lock_timeout=7s&pool_max_conns=2", settings))
		put(t, take(t, s, "a"), opening(noon))
		var timeout string
		if err := s.pool.QueryRow(`SHOW lock_timeout`).Scan(&timeout); timeout != "7s" {
			t.Errorf("lock_timeout is %q, %v", timeout, err)
		}
		wantErr(t, "in the schema that the URL names", errOf(open(t, direct).Get(t.Context(), "a")), nil)
	}
}

func TestSharedSessionsAreRefusedAndLeftAsTheyWere(t *testing.T) {
	for _, settings := range []string{"pool_mode = transaction", "pool_mode = transaction\nserver_round_robin = 1", "pool_mode = statement"} {
		pooled := behindPgBouncer(t, inPostgres(t), settings)
		wantErr(t, settings, errOf(Open(t.Context(), pooled)), errSharedSessions)

		config := must(pgx.ParseConfig(pooled))
		clear(config.RuntimeParams)
		other := must(pgx.ConnectConfig(t.Context(), config))
		var path string
		if err := other.QueryRow(t.Context(), `SHOW search_path`, pgx.QueryExecModeSimpleProtocol).Scan(&path); !strings.Contains(path, "public") {
			t.Errorf("another client's search_path is %q, %v", path, err)
		}
		other.Close(t.Context())
	}
}
