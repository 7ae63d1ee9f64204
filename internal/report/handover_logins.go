package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/access"
	"github.com/topicbridge/topicbridge/internal/analysis/services"
)

// Login is a client username for a service in a shared VPN, where that is not its name on RabbitMQ.
type Login struct {
	Vhost    string `json:"vhost"`
	Username string `json:"client_username"`
	// Owns names the service's queues whose twins only this username may consume from.
	Owns []string `json:"owns"`
}

// logins has one for each of the service's users in each vhost that it uses, and for each owner of its twins.
func (s *Services) logins(service *services.Service) (logins []Login) {
	add := func(vhost, username string) *Login {
		i := slices.IndexFunc(logins, func(l Login) bool { return l.Vhost == vhost && l.Username == username })
		if i < 0 {
			i, logins = len(logins), append(logins, Login{vhost, username, []string{}})
		}
		return &logins[i]
	}
	exchanges := mapped(service.Publishes, func(p services.Publish) services.Ref { return p.Exchange })
	for _, ref := range slices.Concat(service.Consumes, service.Listens, exchanges) {
		if p := s.plans[ref.Vhost]; p.SharedRoot != "" {
			for _, user := range service.Users {
				add(ref.Vhost, access.Username(p, user))
			}
		}
	}
	for _, ref := range service.Consumes {
		p := s.plans[ref.Vhost]
		if q := p.Queue(ref.Name); p.SharedRoot != "" && q != nil && access.Owner(q) != "" {
			login := add(ref.Vhost, access.Owner(q))
			login.Owns = append(login.Owns, ref.Name)
		}
	}
	slices.SortFunc(logins, func(a, b Login) int {
		return cmp.Or(cmp.Compare(a.Vhost, b.Vhost), cmp.Compare(a.Username, b.Username))
	})
	return logins
}

func (h *HandOver) loginCards() []card {
	return mapped(h.Logins, func(l Login) card {
		facts := []fact{{"username", l.Username, true}, {"VPN", h.estate.vhost(l.Vhost).VPN, true}}
		if len(l.Owns) > 0 {
			facts = append(facts, fact{Label: "owns", Text: "only it may consume from the twin of " + someOf(l.Owns)})
		}
		return card{fmt.Sprintf("in place of vhost %q", l.Vhost), "shared VPN", facts}
	})
}
