package settings

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

const tlsFlags = "--driver-tls-cert, --driver-tls-key and --driver-tls-ca"

// Endpoint is a driver that runs elsewhere.
type Endpoint struct {
	// Target is in gRPC's name syntax.
	Target      string
	Credentials credentials.TransportCredentials
}

type endpointFlags struct {
	address, cert, key, ca string
}

func (f *endpointFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&f.address, "driver-endpoint", "",
		"Use the driver at unix:PATH or HOST:PORT instead of starting one. Off loopback it needs mutual TLS.")
	flags.StringVar(&f.cert, "driver-tls-cert", "", "PEM certificate that the bridge shows to --driver-endpoint.")
	flags.StringVar(&f.key, "driver-tls-key", "", "PEM key of --driver-tls-cert.")
	flags.StringVar(&f.ca, "driver-tls-ca", "", "PEM certificates that may sign the driver's.")
}

// resolve returns nil if no endpoint was given.
func (f *endpointFlags) resolve() (*Endpoint, error) {
	wantsTLS := f.cert != "" || f.key != "" || f.ca != ""
	if f.address == "" {
		if wantsTLS {
			return nil, errors.New(tlsFlags + " need --driver-endpoint")
		}
		return nil, nil
	}
	target, local, ok := parseAddress(f.address)
	switch {
	case !ok:
		return nil, fmt.Errorf("--driver-endpoint must be unix:PATH or HOST:PORT, not %q", f.address)
	case wantsTLS:
		security, err := f.mutualTLS()
		return &Endpoint{target, security}, err
	case local:
		return &Endpoint{target, insecure.NewCredentials()}, nil
	default:
		return nil, fmt.Errorf("--driver-endpoint: %s is not a loopback address, and requests carry cloud credentials: "+
			"give %s", f.address, tlsFlags)
	}
}

// parseAddress returns the gRPC target. The only host name that counts as local is localhost, since any other can
// resolve to anything.
func parseAddress(address string) (target string, local, ok bool) {
	if path, isSocket := strings.CutPrefix(address, "unix:"); isSocket {
		return address, true, path != ""
	}
	host, port, err := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(port, 10, 16)
	ok = err == nil && portErr == nil && number > 0 && host != "" && !strings.ContainsAny(host, "/?#@ ")
	return "passthrough:///" + address, strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback(), ok
}

func (f *endpointFlags) mutualTLS() (credentials.TransportCredentials, error) {
	if f.cert == "" || f.key == "" || f.ca == "" {
		return nil, errors.New("mutual TLS needs all of " + tlsFlags)
	}
	// Read for each connection, so that a renewed certificate needs no restart.
	loadPair := func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(f.cert, f.key)
		return &pair, err
	}
	if _, err := loadPair(nil); err != nil {
		return nil, fmt.Errorf("--driver-tls-cert and --driver-tls-key: %w", err)
	}
	pem, err := os.ReadFile(f.ca)
	if err != nil {
		return nil, fmt.Errorf("--driver-tls-ca: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("--driver-tls-ca: %s holds no PEM certificate", f.ca)
	}
	return credentials.NewTLS(&tls.Config{GetClientCertificate: loadPair, RootCAs: roots}), nil
}
