package engine

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// isLocal reports whether a host is this machine, or the folder of a socket.
//
// The usual clients take any certificate, and do without TLS if the server offers
// none. That hands the password and the data to whoever answers in the server's
// place, so it is the default here only where nobody can come between.
func isLocal(host string) bool {
	address, _ := netip.ParseAddr(host) // a name gives an address that is not loopback
	return address.IsLoopback() || strings.EqualFold(host, "localhost") || strings.HasPrefix(host, "/")
}

// tlsParameters are those of a URL that trust an authority, that skip verification, and that do without TLS.
type tlsParameters struct{ trust, unverified, plain string }

var (
	mysqlTLS    = tlsParameters{"ssl-ca=FILE", "tls=skip-verify", "tls=false"}
	postgresTLS = tlsParameters{"sslrootcert=FILE", "sslmode=require", "sslmode=disable"}
)

// advise adds the remedy to an error that is about TLS.
func (p tlsParameters) advise(err error) error {
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Errorf("%w. Use the host name that is in the server's certificate, and add ?%s to the URL, with the certificate of its authority. "+
			"On a network that you trust, ?%s encrypts without checking who answers", err, p.trust, p.unverified)
	case errors.Is(err, mysql.ErrNoTLS), strings.Contains(err.Error(), "server refused TLS"): // pgconn has no value for it
		return fmt.Errorf("%w. Turn TLS on in the server or, on a network that you trust, add ?%s to the URL", err, p.plain)
	}
	return err
}
