//go:build e2e

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
)

// identity is a certificate and its key, in memory and as PEM files.
type identity struct {
	tls.Certificate
	certFile, keyFile string
}

// newIdentity makes a certificate for 127.0.0.1, or with no issuer a CA.
func newIdentity(t testing.TB, name string, issuer *identity) *identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		BasicConstraintsValid: true, IsCA: true, KeyUsage: x509.KeyUsageCertSign,
	}
	parent, signer := template, any(key)
	if issuer != nil {
		parent, signer = issuer.Leaf, issuer.PrivateKey
		template.IsCA, template.KeyUsage, template.IPAddresses = false, x509.KeyUsageDigitalSignature, []net.IP{net.IPv4(127, 0, 0, 1)}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	check(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)

	dir := t.TempDir()
	id := &identity{certFile: filepath.Join(dir, "cert.pem"), keyFile: filepath.Join(dir, "key.pem")}
	check(t, os.WriteFile(id.certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), 0o600))
	check(t, os.WriteFile(id.keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	id.Certificate, err = tls.LoadX509KeyPair(id.certFile, id.keyFile)
	check(t, err)
	return id
}

// terminateTLS serves TLS in front of a plain backend, and returns its address.
func terminateTLS(t testing.TB, config *tls.Config, backend string) string {
	t.Helper()
	return serveTCP(t, func(socket net.Conn) {
		defer socket.Close()
		client := tls.Server(socket, config)
		if client.Handshake() != nil {
			_, _ = io.Copy(io.Discard, socket) // closing with unread bytes could reset the alert away
			return
		}
		connectTo(backend, client, func(client, server net.Conn) {
			go forward(server, client)
			forward(client, server)
		})
	})
}

var allConnections = []string{"AMQP 0-9-1", "management", "AMQP 1.0", "SEMP"}

// secure moves the named connections to TLS, with settings as each side's tls block.
// front returns the TLS address for a connection's plain one.
func (w *world) secure(connections []string, settings string, front func(connection, plain string) string) {
	target, semp := "amqp://bridge:target-secret@"+w.sandbox.AMQPAddr(), "http://admin:semp-secret@"+w.sandbox.SEMPAddr()
	for i, address := range []*string{&w.sourceURL, &w.managementURL, &target, &semp} {
		if connection := allConnections[i]; slices.Contains(connections, connection) {
			*address = editURL(w.t, *address, func(u *url.URL) { u.Scheme, u.Host = u.Scheme+"s", front(connection, u.Host) })
		}
	}
	w.source = "tls {\n" + settings + "\n}"
	w.target = fmt.Sprintf("target {\nurls = [%q]\nvpn = \"default\"\n%s\nsemp { url = %q }\n}", target, w.source, semp)
}

func TestTLSOnEveryConnection(t *testing.T) {
	t.Parallel()
	ca := newIdentity(t, "ca", nil)
	config := &tls.Config{Certificates: []tls.Certificate{newIdentity(t, "server", ca).Certificate}}
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.secure(allConnections, fmt.Sprintf("ca_file = %q", ca.certFile), func(_, plain string) string { return terminateTLS(t, config, plain) })
	bridge := w.bridge()
	w.publishNumbers(0, 100)
	w.assertMirrored(bridge)
}

// rabbitWithMutualTLS boots a node whose own TLS listeners demand a client certificate.
func rabbitWithMutualTLS(t testing.TB, ca, server *identity) (broker *devbroker.Broker, listeners map[string]string) {
	listeners = map[string]string{"AMQP 0-9-1": closedPort(t), "management": closedPort(t)}
	host, port, err := net.SplitHostPort(listeners["management"])
	check(t, err)
	config := fmt.Sprintf("listeners.ssl.default = %s\nmanagement.ssl.ip = %s\nmanagement.ssl.port = %s\n", listeners["AMQP 0-9-1"], host, port)
	for _, section := range []string{"ssl_options", "management.ssl"} {
		config += fmt.Sprintf("%[1]s.cacertfile = %[2]s\n%[1]s.certfile = %[3]s\n%[1]s.keyfile = %[4]s\n%[1]s.verify = verify_peer\n%[1]s.fail_if_no_peer_cert = true\n",
			section, ca.certFile, server.certFile, server.keyFile)
	}
	return devbroker.StartFor(t, devbroker.Options{Config: config}), listeners
}

func TestMutualTLSOnEveryConnection(t *testing.T) {
	t.Parallel()
	ca := newIdentity(t, "ca", nil)
	server, client := newIdentity(t, "server", ca), newIdentity(t, "client", ca)
	broker, listeners := rabbitWithMutualTLS(t, ca, server)
	config := &tls.Config{Certificates: []tls.Certificate{server.Certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	config.ClientCAs.AddCert(ca.Leaf)
	secured := func(t *testing.T, settings string, connections ...string) *world {
		w := newWorldOn(t, broker)
		w.bind("amq.direct", "k", "q", nil)
		w.secure(connections, settings, func(connection, plain string) string {
			if own, ok := listeners[connection]; ok {
				return own
			}
			return terminateTLS(t, config, plain) // the sandbox has no TLS
		})
		return w
	}
	trust := fmt.Sprintf("ca_file = %q\n", ca.certFile)
	present := fmt.Sprintf("cert_file = %q\nkey_file = %q\n", client.certFile, client.keyFile)

	t.Run("messages cross", func(t *testing.T) {
		w := secured(t, trust+present, allConnections...)
		bridge := w.bridge()
		w.publishNumbers(0, 100)
		w.assertMirrored(bridge)
	})
	for _, connection := range allConnections {
		for _, c := range []struct{ name, settings, want string }{
			{"unknown CA", present, "x509: "},
			{"no client certificate", trust, "certificate required"},
		} {
			t.Run(connection+"/"+c.name, func(t *testing.T) {
				output := secured(t, c.settings, connection).cli("run", "--apply", "--wait", "0").expect(1, c.want, "127.0.0.1:").output()
				if strings.Contains(output, "-secret") {
					t.Error("the error shows a password")
				}
			})
		}
	}
}
