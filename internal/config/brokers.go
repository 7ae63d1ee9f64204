package config

import (
	"crypto/tls"
	"crypto/x509"
	"math"
	"os"
	"time"

	"github.com/hashicorp/hcl/v2"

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
		prefetch:     c.between(b.Prefetch, b.PrefetchAt, 1, 65535),
		AcceptLimits: b.AcceptLimits,
		pollInterval: c.duration(b.PollInterval, b.PollIntervalAt, 10*time.Millisecond),
		maxMemory:    c.size(b.MaxMemory, b.MaxMemoryAt, leastMaxMemory),
		tapMaxBytes:  int64(c.between(b.TapMaxBytes, b.TapMaxBytesAt, 1, math.MaxInt)),
		competing:    b.CompetingConsumers,
	}
	secure := c.tls(b.TLS)
	s.tls = secure
	fallback := Login{b.Username, b.Password}
	for i, text := range b.URLs {
		u := c.url(text, b.URLsAt, "amqp", Login{b.Username, b.Password})
		if u.Username == "" && len(secure.Certificates) == 0 {
			u.Login = Guest
		}
		s.Nodes = append(s.Nodes, s.Node(u))
		if i == 0 {
			fallback = u.Login
		}
		if vhost := u.Vhost(); vhost != "" && len(s.Vhosts) == 0 && i == 0 {
			s.Vhosts = []string{vhost}
		} else if vhost != "" && (len(s.Vhosts) != 1 || s.Vhosts[0] != vhost) {
			c.reject(b.URLsAt, "Conflicting vhosts", `The URLs are ways into one broker. To bridge several vhosts, leave the path off and list them in "vhosts".`)
		}
	}
	if b.Management != "" {
		s.Management = s.API(c.url(b.Management, b.ManagementAt, "http", fallback))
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
		u := c.url(text, b.URLsAt, "amqp", Login{b.Username, b.Password})
		if u.Vhost() != "" && t.AMQP.Dialect != amqp10.RabbitMQ {
			c.reject(b.URLsAt, "Invalid URL", `On Solace the port picks the Message VPN: leave the path off, and name the VPN in "vpn".`)
		}
		t.AMQP.Nodes = append(t.AMQP.Nodes, amqp10.Node{
			Address: u.HostPort(), Username: u.Username, Password: u.Password, TLS: u.amqpTLS(secure), Vhost: u.Vhost(),
		})
	}
	if s := b.SEMP; s != nil {
		if s.TLS != nil {
			secure = c.tls(s.TLS)
		}
		u := c.url(s.URL, s.URLAt, "http", Login{s.Username, s.Password})
		t.SEMP = &semp.Options{
			URL: u.String(), Username: u.Username, Password: u.Password, TLS: secure,
			Rate: float64(c.between(s.Rate, s.RateAt, 1, 100_000)),
		}
	}
	return t
}

// url reads an address that must have the scheme, with or without TLS.
func (c *checker) url(text string, at hcl.Range, scheme string, fallback Login) Address {
	a, valid := ParseAddress(text, fallback)
	if !valid || !a.Is(scheme) {
		c.reject(at, "Invalid URL", "Write it as %s://user:password@host:port, or %[1]ss:// for TLS, with no query.", scheme)
		return Address{Login: a.Login}
	}
	return a
}

func defaultTLS() *tls.Config { return &tls.Config{MinVersion: tls.VersionTLS12} }

func (c *checker) tls(b *tlsBlock) *tls.Config {
	config := defaultTLS()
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
