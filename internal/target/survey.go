package target

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/topicbridge/topicbridge/internal/estate"
)

// Survey is the state of the target of every vhost that has twins.
type Survey []Site

// Site is one vhost's part of a survey.
type Site struct {
	*State
	Admin  Admin
	target Target
}

// NewSite is for a state that the caller has read, from a target that it goes on owning.
func NewSite(state *State, admin Admin, t Target) Site {
	return Site{State: state, Admin: admin, target: t}
}

// Broker is the same for the sites that are on one broker.
func (s Site) Broker() string { return s.target.Address().Admin }

// NewSurvey compares a whole estate with its targets. It changes nothing.
func NewSurvey(ctx context.Context, e *estate.Estate, open Opener) (Survey, error) {
	var survey Survey
	for _, p := range e.Plan.Vhosts {
		if len(Twins(p)) == 0 {
			continue
		}
		site := Site{target: open(p.Name)}
		var err error
		if site.Admin, err = site.target.Admin(); err != nil {
			err = fmt.Errorf("vhost %q: %w", p.Name, err)
		} else {
			users, _ := e.Users(p)
			site.State, err = site.Admin.Compare(ctx, p, users)
		}
		survey = append(survey, site)
		if err != nil {
			survey.Close()
			return nil, err
		}
	}
	survey.createEachVPNOnce()
	return survey, nil
}

// createEachVPNOnce settles what vhosts on one broker would both claim: a VPN
// that they share, or the AMQP port of a target block that they share.
func (s Survey) createEachVPNOnce() {
	type claim struct {
		broker, vpn string
		port        int64
	}
	claimed := map[claim]bool{}
	for _, site := range s {
		if len(site.Changes) == 0 || site.Changes[0].Resource.Kind != VPN {
			continue
		}
		vpn := site.Changes[0].Resource
		name := claim{broker: site.Broker(), vpn: vpn.Name()}
		port := claim{broker: name.broker, port: listenPort(vpn)}
		if claimed[name] {
			site.Changes = site.Changes[1:]
			continue
		}
		if claimed[port] {
			maps.DeleteFunc(vpn.Initial, func(attribute string, _ any) bool { return strings.HasPrefix(attribute, "serviceAmqp") })
		}
		claimed[name], claimed[port] = true, true
	}
}

func listenPort(vpn *Resource) int64 {
	for attribute, value := range vpn.Initial {
		if port, isNumber := value.(int64); isNumber && strings.HasSuffix(attribute, "ListenPort") {
			return port
		}
	}
	return 0
}

// Close drops idle connections.
func (s Survey) Close() {
	for _, site := range s {
		site.target.Close()
	}
}
