package semp

import (
	"testing"

	"golang.org/x/time/rate"
)

func TestTheClientsOfABrokerShareTheLowestRate(t *testing.T) {
	for name, c := range map[string]struct {
		rates   [2]float64
		sandbox bool
		want    rate.Limit
	}{
		"lower-first":        {rates: [2]float64{20, 50}, want: 20},
		"lower-second":       {rates: [2]float64{50, 20}, want: 20},
		"default":            {rates: [2]float64{50, 0}, want: DefaultRate},
		"sandbox":            {sandbox: true, want: rate.Inf},
		"sandbox-with-limit": {rates: [2]float64{0, 50}, sandbox: true, want: 50},
	} {
		first := New(Options{URL: "https://" + name + ".invalid", Rate: c.rates[0]})
		second := New(Options{URL: "https://" + name + ".INVALID:443/SEMP/v2/config", Rate: c.rates[1]})
		New(Options{URL: "https://" + name + ".invalid:943", Rate: 1})
		if c.sandbox {
			first.limit.noteSandbox()
		}
		if got := first.limit.limiter.Limit(); got != c.want || first.limit != second.limit {
			t.Errorf("%s: the limit is %v, want one of %v for both", name, got, c.want)
		}
	}
}
