package provision

import (
	"context"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/mapper"
)

// Survey is the state of the target of every vhost that has twins.
type Survey []*State

// NewSurvey compares a whole estate with its targets. It changes nothing.
func NewSurvey(ctx context.Context, e *estate.Estate) (Survey, error) {
	var survey Survey
	for _, p := range e.Plan.Vhosts {
		if !slices.ContainsFunc(p.Queues, func(q mapper.QueuePlan) bool { return q.Mode != mapper.Skip }) {
			continue
		}
		target, err := Open(e.Config.Target(p.Name), p.Name)
		if err != nil {
			return nil, err
		}
		users, _ := e.Users(p)
		state, err := target.Compare(ctx, p, users)
		if err != nil {
			target.Close()
			survey.Close()
			return nil, err
		}
		survey = append(survey, state)
	}
	survey.createEachVPNOnce()
	return survey, nil
}

// createEachVPNOnce settles what vhosts on one broker would both claim: a VPN
// that they share, or the AMQP port of a target block that they share.
func (s Survey) createEachVPNOnce() {
	claimed := map[string]bool{}
	claim := func(state *State, what any) (first bool) {
		key := fmt.Sprintf("%s %#v", state.Target.config.SEMP.URL, what)
		first, claimed[key] = !claimed[key], true
		return first
	}
	for _, state := range s {
		if len(state.Changes) == 0 || state.Changes[0].Resource.Kind != VPN {
			continue
		}
		vpn := state.Changes[0].Resource
		if !claim(state, vpn.Name()) {
			state.Changes = state.Changes[1:]
		} else if nodes := state.Target.config.AMQP.Nodes; len(nodes) > 0 && !claim(state, listenerOf(nodes[0]).port) {
			delete(vpn.Initial, listenerOf(nodes[0]).enabledAttribute)
			delete(vpn.Initial, listenerOf(nodes[0]).portAttribute)
		}
	}
}

// Close drops idle connections.
func (s Survey) Close() {
	for _, state := range s {
		state.Target.Close()
	}
}
