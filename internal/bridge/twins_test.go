package bridge

import (
	"errors"
	"fmt"
	"testing"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
)

func TestATargetIsNotTakenOnTrustForAnOutsizePlan(t *testing.T) {
	var endpoints []string
	for i := range 50 {
		endpoints = append(endpoints, fmt.Sprint("endpoint", i))
	}
	for _, c := range []struct {
		levels, maxKeyWords int
		want                error
	}{
		{28, 0, nil},
		{4, 12, nil},
		{28, 64, errOutsize},
	} {
		chain := topotest.Chain{Levels: c.levels, Endpoints: endpoints}
		plan := &journal.Plan{VhostPlan: topotest.Plan(t, topotest.Parse(t, chain.String()), chain.Promising(c.maxKeyWords))}
		var withoutSEMP twins
		if err := withoutSEMP.survey(t.Context(), plan); !errors.Is(err, c.want) {
			t.Errorf("%d levels and keys of %d words: got %v, want %v", c.levels, c.maxKeyWords, err, c.want)
		}
	}
}
