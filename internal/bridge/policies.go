package bridge

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// CheckPolicies returns the *tap.PolicyError that a bridge would refuse to start with. With
// no connection, it leaves out the one that depends on how the parked queue was declared.
func CheckPolicies(ctx context.Context, conn *tap.Conn, s *journal.Standing) error {
	queues := s.Config.Source.Queues()
	r := &reading{wanted: s.Wanted, next: s.Plan}
	if err := checkPolicies(queues, r); err != nil || conn == nil {
		return err
	}
	return conn.CheckParkedLimit(ctx, queues, r.policies())
}

func checkPolicies(queues tap.Queues, r *reading) error {
	if err := queues.CheckPolicies(r.policies()); err != nil {
		return err
	}
	if r.next.Replies {
		if err := queues.CheckReplyPolicies(r.policies()); err != nil {
			return err
		}
	}
	var overflows []string
	for _, queue := range slices.Sorted(maps.Keys(r.next.Stages)) {
		overflows = append(overflows, string(OverflowOf(queue)))
	}
	return queues.CheckOverflowPolicies(r.policies(), overflows)
}

// withAdvice puts the source's management URL in what a *tap.PolicyError advises.
func withAdvice(err error, source config.Source) error {
	policy, isPolicy := errors.AsType[*tap.PolicyError](err)
	if !isPolicy || source.Management == nil {
		return err
	}
	address := strings.TrimSuffix(strings.TrimSuffix(source.Management.URL, "/"), "/api")
	return errors.New(policy.Problem + ". " + policy.Advice(address))
}
