package journal_test

import (
	"testing"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/mapper"
)

const scheduler = `direct x; x later -> later; x now -> work; queue later {"x-message-ttl":500,"x-dead-letter-exchange":"","x-dead-letter-routing-key":"work"}`

func TestADelayQueueThatIsFirstSeenMovedOnlyDrains(t *testing.T) {
	w := wanted(t, `queue "*" { mode = "moved" }`, scheduler, scheduler)
	p := must(w.Next(nil))
	if got := describe(p); got != "later draining later; work adopted now" {
		t.Errorf("got %q", got)
	}
	if due := w.Due(p); len(due) > 0 {
		t.Errorf("a cutover is due for %q", due)
	}
}

func TestASilentConfigNeitherEndsADelayNorSignsItOff(t *testing.T) {
	first := wanted(t, "", scheduler, scheduler)
	p := at(first, must(first.Next(nil)), "later", journal.Draining)
	for _, step := range []struct {
		rules string
		want  mapper.Delays
	}{
		{`queue "later" { delays = "yes" }`, mapper.DelaysYes},
		{`queue "later" { mode = "drain" }`, mapper.DelaysYes},
		{`queue "later" { delays = "replaced" }`, mapper.DelaysReplaced},
		{"", mapper.DelaysYes},
		{`queue "later" { delays = "no" }`, mapper.DelaysNo},
	} {
		p = must(wanted(t, step.rules, scheduler, scheduler).Next(p))
		if got := p.Queue("later").Options.Delays; got != step.want {
			t.Errorf("after %s: got %q, want %q", step.rules, got, step.want)
		}
	}
}
