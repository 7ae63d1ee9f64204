package config

import (
	"slices"
	"strings"
)

// waiver accepts the findings of one code about the objects its label matches.
type waiver struct {
	code, object label
	reason       string
}

func (c *checker) waiver(b waiveBlock) waiver {
	if !slices.Contains(c.findingCodes, b.Code) {
		c.reject(b.At, "Unknown finding", "No finding has the code %q. The plan shows each finding's code.", b.Code)
	}
	if strings.TrimSpace(b.Reason) == "" {
		c.reject(b.At, "Missing reason", "Say why the finding is acceptable.")
	}
	object := "*"
	if b.Object != nil {
		object = *b.Object
	}
	return waiver{newLabel("waive", b.Code, b.At), newLabel("object", object, b.At), b.Reason}
}

// Waivable is what a waiver is matched against.
type Waivable struct{ Code, Vhost, Object string }

// Waive returns, for each finding, the config's reason to accept it, or "". It
// also describes the waivers that match none.
func (c *Config) Waive(found []Waivable) (reasons, unused []string) {
	reasons = make([]string, len(found))
	for _, s := range c.scopes {
		for _, w := range s.waivers {
			used := false
			for i, f := range found {
				if f.Code == w.code.text && s.matches(f.Vhost) && w.object.matches(f.Object) {
					reasons[i], used = w.reason, true
				}
			}
			if !used && (len(c.Source.Vhosts) == 0 || slices.ContainsFunc(c.Source.Vhosts, s.matches)) {
				unused = append(unused, w.code.String())
			}
		}
	}
	return reasons, unused
}
