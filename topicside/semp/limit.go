package semp

import (
	"cmp"
	"net"
	"net/url"
	"strings"
	"sync"

	"golang.org/x/time/rate"
)

// limits holds a *brokerLimit for each broker that the process has had a client of.
// What a broker can bear does not depend on how many clients ask.
var limits sync.Map

// brokerLimit is the lowest rate that any client of a broker was given.
type brokerLimit struct {
	limiter *rate.Limiter

	mu sync.Mutex
	// given is the lowest that was stated, and defaulted is set if some client stated none.
	given     rate.Limit
	defaulted bool
	sandbox   bool
}

func limitOf(address string) *brokerLimit {
	limit, _ := limits.LoadOrStore(brokerKey(address), &brokerLimit{limiter: rate.NewLimiter(DefaultRate, 1), given: rate.Inf})
	return limit.(*brokerLimit)
}

// brokerKey is the same for the ways to spell one URL.
func brokerKey(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	defaultPort := "80"
	if u.Scheme == "https" {
		defaultPort = "443"
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPort)) + u.Path
}

// admit takes in a client's Rate.
func (l *brokerLimit) admit(perSecond float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if perSecond == 0 {
		l.defaulted = true
	} else {
		l.given = min(l.given, rate.Limit(perSecond))
	}
	l.adjust()
}

func (l *brokerLimit) noteSandbox() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sandbox = true
	l.adjust()
}

func (l *brokerLimit) adjust() {
	lowest := l.given
	if l.defaulted && !l.sandbox {
		lowest = min(lowest, DefaultRate)
	}
	l.limiter.SetLimit(lowest)
}
