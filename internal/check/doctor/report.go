package doctor

import (
	"slices"

	"github.com/topicbridge/topicbridge/internal/checkup"
)

// Side is one of the two brokers.
type Side string

// The sides.
const (
	RabbitMQ Side = "rabbitmq"
	Target   Side = "target"
)

// Verdict sums up the checks that the plan needs.
type Verdict string

// The verdicts.
const (
	// Ready means that each of them has passed.
	Ready Verdict = "ready"
	// NotReady means that some have failed.
	NotReady Verdict = "not_ready"
	// Incomplete means that none has failed, but some could not be made.
	Incomplete Verdict = "incomplete"
)

// Report is the outcome of a checkup. It holds no secret.
type Report struct {
	FormatVersion int       `json:"format_version"`
	Version       string    `json:"topicbridge_version"`
	Verdict       Verdict   `json:"verdict"`
	Summary       Summary   `json:"summary"`
	Sections      []Section `json:"sections"`
}

// Summary counts the checks. The optional ones are those that the plan does not need.
type Summary struct {
	Passed             int `json:"passed"`
	Failed             int `json:"failed"`
	NotChecked         int `json:"not_checked"`
	OptionalFailed     int `json:"optional_failed"`
	OptionalNotChecked int `json:"optional_not_checked"`
}

// Section holds the checks of a broker, of a vhost or of a Message VPN.
type Section struct {
	Side    Side   `json:"side"`
	Address string `json:"address,omitempty"`
	Version string `json:"version,omitempty"`
	// Sandbox is set if the target is the stand-in for Solace.
	Sandbox bool            `json:"sandbox,omitempty"`
	VPN     string          `json:"vpn,omitempty"`
	Vhosts  []string        `json:"vhosts,omitempty"`
	Checks  []checkup.Check `json:"checks"`
}

func newReport(version string, sections []Section, secrets redactor) *Report {
	r := &Report{FormatVersion: 1, Version: version, Sections: sections}
	for i := range sections {
		s := &sections[i]
		s.Version = secrets.bounded(s.Version)
		for j, c := range s.Checks {
			s.Checks[j] = secrets.clean(c)
			r.Summary.count(c)
		}
	}
	switch {
	case r.Summary.Failed > 0:
		r.Verdict = NotReady
	case r.Summary.NotChecked > 0:
		r.Verdict = Incomplete
	default:
		r.Verdict = Ready
	}
	return r
}

func (s *Summary) count(c checkup.Check) {
	switch {
	case c.Outcome == checkup.Pass:
		s.Passed++
	case c.Outcome == checkup.Fail && c.Needed:
		s.Failed++
	case c.Outcome == checkup.Fail:
		s.OptionalFailed++
	case c.Needed:
		s.NotChecked++
	default:
		s.OptionalNotChecked++
	}
}

// cleanups are the checks that fail if something is left on the target.
var cleanups = []string{"target.cleanup", "scratch-cleanup"}

// Leftovers describes the scratch objects that could not be removed from the target.
func (r *Report) Leftovers() (all []string) {
	for _, s := range r.Sections {
		for _, c := range s.Checks {
			if slices.Contains(cleanups, c.ID) && c.Outcome == checkup.Fail {
				all = append(all, c.Observed+". "+c.Fix)
			}
		}
	}
	return all
}
