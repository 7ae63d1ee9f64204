package assumptions

import (
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

func TestNothingIsSentThatOnlyItsFirstLevelKeepsFromATwin(t *testing.T) {
	t.Parallel()
	for template, want := range map[string]outcomes{
		"{a}/orders/{b}":    {"": pass},
		"{a}/{b}/order/{c}": {"": pass, "order": unknown},
		"{header.h}/{key}":  onlyGroundwork,
	} {
		options := mapper.ExchangeOptions{KeyTemplate: "{a}.{b}.{c}", TopicTemplate: template}
		plan := topotest.Plan(t, topotest.Parse(t, "topic x; x # -> twin"), mapper.VhostOptions{Exchanges: map[string]mapper.ExchangeOptions{"x": options}})
		s := newStage(t, sandbox.Options{}, misbehaviour{})
		s.addQueue("twin", plan.Queue("twin").Subscriptions...)
		s.rows, s.plans = routing, []*mapper.VhostPlan{plan}
		got := s.try(t.Context())
		got.assert(t, want)
		if want[""] == unknown && (s.published > 0 || !strings.Contains(got.of(idArrival).Observed, `"twin"`)) {
			t.Errorf("%s: it sent %d messages, and says %q", template, s.published, got.of(idArrival).Observed)
		}
	}
}
