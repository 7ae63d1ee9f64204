package config

import (
	"cmp"
	"crypto/tls"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// The ports of AMQP, without and with TLS.
const (
	AMQPPort    = 5672
	AMQPTLSPort = 5671
)

// Login is a username with its password.
type Login struct{ Username, Password string }

// Guest is the login of an AMQP URL that has none, as the URI specification has it.
var Guest = Login{"guest", "guest"}

// Address is a broker's URL with its login held apart, so that it can be printed.
type Address struct {
	url.URL
	Login
}

// uiPage matches the end of a URL that the management UI adds in a browser. It may hold an @, as in
// "#/nodes/rabbit@host", but only after a section's name: otherwise the "#/" is part of a password.
var uiPage = regexp.MustCompile(`/?(index\.html)?#/([a-z-]+/.*|[^@]*)$`)

// ParseAddress reads a URL, and takes from fallback the parts of a login that it lacks.
// It leaves off the "#/queues" that the management UI adds in a browser.
func ParseAddress(text string, fallback Login) (a Address, valid bool) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "http") {
		if a, valid := parseAddress(uiPage.ReplaceAllString(text, ""), fallback); valid {
			return a, true
		}
	}
	return parseAddress(text, fallback)
}

// parseAddress takes the login off before parsing the rest. A password from env()
// then needs no escaping, and cannot end up in a host name or an error.
func parseAddress(text string, fallback Login) (a Address, valid bool) {
	scheme, userinfo, rest := cutUserinfo(text)
	a.Login = fallback
	if userinfo != nil {
		username, password, hasPassword := strings.Cut(*userinfo, ":")
		a.Username = unescape(username)
		if hasPassword {
			a.Password = unescape(password)
		}
	}
	u, err := url.Parse(scheme + "://" + rest)
	if err != nil || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" || !validPort(u.Port()) {
		return a, false
	}
	a.URL = *u
	return a, true
}

// cutUserinfo splits a URL around its "user:password", which is nil if it has none.
func cutUserinfo(text string) (scheme string, userinfo *string, rest string) {
	scheme, rest, _ = strings.Cut(text, "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		return scheme, new(rest[:at]), rest[at+1:]
	}
	return scheme, nil, rest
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

// String leaves the login out.
func (a Address) String() string { return a.URL.String() }

// WithUsername leaves only the password out.
func (a Address) WithUsername() string {
	a.User = url.User(a.Username)
	return a.String()
}

// WithoutPath leaves out the login, and the vhost of an AMQP address.
func (a Address) WithoutPath() string { return (&url.URL{Scheme: a.Scheme, Host: a.Host}).String() }

// Is reports whether the address has the scheme "amqp" or "http", with or without TLS.
func (a Address) Is(scheme string) bool { return a.Scheme == scheme || a.Scheme == scheme+"s" }

// Secure reports whether it asks for TLS.
func (a Address) Secure() bool { return a.Scheme == "amqps" || a.Scheme == "https" }

// Vhost is the one that an AMQP address names in its path, or "".
func (a Address) Vhost() string { return strings.TrimPrefix(a.Path, "/") }

// PortNumber is the one that is written, or else the scheme's.
func (a Address) PortNumber() int {
	written, _ := strconv.Atoi(a.Port()) // it is a number or empty
	usual := map[string]int{"amqp": AMQPPort, "amqps": AMQPTLSPort, "http": 80, "https": 443}
	return cmp.Or(written, usual[a.Scheme])
}

// HostPort is where to dial.
func (a Address) HostPort() string { return a.hostWith(a.PortNumber()) }

// At returns the address of another service on the same host, with the same login.
func (a Address) At(scheme string, port int) Address {
	return Address{URL: url.URL{Scheme: scheme, Host: a.hostWith(port)}, Login: a.Login}
}

func (a Address) hostWith(port int) string { return net.JoinHostPort(a.Hostname(), strconv.Itoa(port)) }

func (a Address) amqpTLS(base *tls.Config) *tls.Config {
	if !a.Secure() {
		return nil
	}
	config := base.Clone()
	config.ServerName = cmp.Or(config.ServerName, a.Hostname())
	return config
}

// HideLogins takes out of a message the passwords of the URLs among a command's arguments.
// An error repeats an argument when a URL was given in the place of a file or a command.
func HideLogins(message string, arguments []string) string {
	for _, argument := range arguments {
		if !strings.Contains(argument, "://") {
			argument = "://" + argument
		}
		_, userinfo, _ := cutUserinfo(argument)
		if userinfo == nil {
			continue
		}
		if _, password, given := strings.Cut(*userinfo, ":"); given {
			quoted := strconv.Quote(password)
			message = strings.NewReplacer(":"+password+"@", ":***@", ":"+quoted[1:len(quoted)-1]+"@", ":***@").Replace(message)
		}
	}
	return message
}
