package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"math"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// defaultPrefetch keeps a distant target busy, and bounds the duplicates after a crash.
const defaultPrefetch = 1000

// largestQuota is the most that SEMP takes, in MB.
const largestQuota = 6_000_000

const (
	defaultMaxMemory = 256 << 20
	leastMaxMemory   = 1 << 20
)

func (c *checker) source(b *sourceBlock) Source {
	if b == nil {
		return Source{}
	}
	s := Source{
		Definitions:  c.path(b.Definitions),
		Vhosts:       b.Vhosts,
		Prefetch:     cmp.Or(c.between(b.Prefetch, b.PrefetchAt, 1, 65535), defaultPrefetch),
		AcceptLimits: b.AcceptLimits,
		pollInterval: c.duration(b.PollInterval, b.PollIntervalAt, 10*time.Millisecond),
		maxMemory:    c.size(b.MaxMemory, b.MaxMemoryAt, leastMaxMemory),
		tapMaxBytes:  int64(c.between(b.TapMaxBytes, b.TapMaxBytesAt, 1, math.MaxInt)),
		competing:    b.CompetingConsumers,
	}
	secure := c.tls(b.TLS)
	fallback := login{b.Username, b.Password}
	for i, text := range b.URLs {
		u := c.url(text, b.URLsAt, "amqp", login{b.Username, b.Password})
		if u.username == "" && len(secure.Certificates) == 0 {
			u.login = login{"guest", "guest"} // as the AMQP URI specification has it
		}
		s.Nodes = append(s.Nodes, tap.Node{Address: u.amqpAddress(), Username: u.username, Password: u.password, TLS: u.amqpTLS(secure)})
		if i == 0 {
			fallback = u.login
		}
		if vhost := u.vhost(); vhost != "" && len(s.Vhosts) == 0 && i == 0 {
			s.Vhosts = []string{vhost}
		} else if vhost != "" && (len(s.Vhosts) != 1 || s.Vhosts[0] != vhost) {
			c.reject(b.URLsAt, "Conflicting vhosts", `The URLs are ways into one broker. To bridge several vhosts, leave the path off and list them in "vhosts".`)
		}
	}
	if b.Management != "" {
		u := c.url(b.Management, b.ManagementAt, "http", fallback)
		s.Management = &management.Options{URL: u.String(), Username: u.username, Password: u.password, TLS: secure}
	}
	return s
}

func (c *checker) target(b *targetBlock) *Target {
	if b == nil {
		return nil
	}
	t := &Target{AMQP: amqp10.Options{
		Dialect: oneOf(c, b.Dialect, b.DialectAt, amqp10.Solace, amqp10.RabbitMQ),
		Timeout: c.duration(b.Timeout, b.TimeoutAt, 100*time.Millisecond),
	}}
	t.users, t.MirrorQuota = b.Users, int64(c.between(b.MirrorQuota, b.MirrorQuotaAt, 1, largestQuota))
	if b.VPN != nil {
		t.VPN = *b.VPN
		if mapper.CheckVPNName(t.VPN) != nil {
			c.reject(b.VPNAt, "Invalid VPN name", "On Solace, %v.", mapper.CheckVPNName(t.VPN))
		}
	}
	secure := c.tls(b.TLS)
	for _, text := range b.URLs {
		u := c.url(text, b.URLsAt, "amqp", login{b.Username, b.Password})
		if u.vhost() != "" && t.AMQP.Dialect != amqp10.RabbitMQ {
			c.reject(b.URLsAt, "Invalid URL", `On Solace the port picks the Message VPN: leave the path off, and name the VPN in "vpn".`)
		}
		t.AMQP.Nodes = append(t.AMQP.Nodes, amqp10.Node{
			Address: u.amqpAddress(), Username: u.username, Password: u.password, TLS: u.amqpTLS(secure), Vhost: u.vhost(),
		})
	}
	if s := b.SEMP; s != nil {
		if s.TLS != nil {
			secure = c.tls(s.TLS)
		}
		u := c.url(s.URL, s.URLAt, "http", login{s.Username, s.Password})
		t.SEMP = &semp.Options{
			URL: u.String(), Username: u.username, Password: u.password, TLS: secure,
			Rate: float64(c.between(s.Rate, s.RateAt, 1, 100_000)),
		}
	}
	return t
}

type login struct{ username, password string }

// address is a URL with its credentials held apart, so that it can be printed.
type address struct {
	url.URL
	login
}

// url takes the credentials off before parsing the rest. A password from env()
// then needs no escaping, and cannot end up in a host name or an error.
func (c *checker) url(text string, at hcl.Range, scheme string, fallback login) address {
	given, rest, _ := strings.Cut(strings.TrimSpace(text), "://")
	a := address{login: fallback}
	if i := strings.LastIndex(rest, "@"); i >= 0 {
		username, password, hasPassword := strings.Cut(rest[:i], ":")
		if a.username, rest = unescape(username), rest[i+1:]; hasPassword {
			a.password = unescape(password)
		}
	}
	u, err := url.Parse(given + "://" + rest)
	if err != nil || u.Hostname() == "" || u.Scheme != scheme && u.Scheme != scheme+"s" || u.RawQuery != "" || u.Fragment != "" || !validPort(u.Port()) {
		c.reject(at, "Invalid URL", "Write it as %s://user:password@host:port, or %[1]ss:// for TLS, with no query.", scheme)
		return a
	}
	a.URL = *u
	return a
}

func validPort(port string) bool {
	_, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func (a address) vhost() string { return strings.TrimPrefix(a.Path, "/") }

func (a address) amqpAddress() string {
	port := "5672"
	if a.Scheme == "amqps" {
		port = "5671"
	}
	return net.JoinHostPort(a.Hostname(), cmp.Or(a.Port(), port))
}

func (a address) amqpTLS(base *tls.Config) *tls.Config {
	if a.Scheme != "amqps" {
		return nil
	}
	config := base.Clone()
	config.ServerName = cmp.Or(config.ServerName, a.Hostname())
	return config
}

func (c *checker) tls(b *tlsBlock) *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if b == nil {
		return config
	}
	config.ServerName, config.InsecureSkipVerify = b.ServerName, b.InsecureSkipVerify
	if b.CAFile != "" {
		config.RootCAs = x509.NewCertPool()
		if pem, err := os.ReadFile(c.path(b.CAFile)); err != nil {
			c.reject(b.At, "Unreadable ca_file", "%v.", err)
		} else if !config.RootCAs.AppendCertsFromPEM(pem) {
			c.reject(b.At, "Invalid ca_file", "%s holds no PEM certificate.", b.CAFile)
		}
	}
	if b.CertFile != "" || b.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(c.path(b.CertFile), c.path(b.KeyFile))
		if err != nil {
			c.reject(b.At, "Invalid client certificate", "cert_file and key_file must be a PEM certificate and its key: %v.", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config
}
