package journal_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/journal"
)

var record = flag.String("record", "", "store a journal of the current format in this file, which must be new")

// The recorded journals stand for users' brokers, so they are never written again.
func TestARecordedJournalOfFormat2OpensWhole(t *testing.T) {
	if *record != "" {
		recordJournal(t, *record)
	}
	r := newRecords()
	must(0, json.Unmarshal(must(os.ReadFile("testdata/format2.json")), &r.all))
	v := newProcess(t, r, "").Versions().Newest()
	q := v.Plan.Queue("q")
	if got := describe(v.Plan); got != "other mirrored b; q moved a.*; orphan gone mirrored" {
		t.Errorf("the plan is %q", got)
	}
	if q.Options.Owner != "app" || q.Subscriptions[0] != "acme/x/a/*" || v.Plan.Return == nil || v.Plan.Queue("other").Options.MirrorTTL != time.Minute {
		t.Errorf("the options are %+v", v.Plan.Options)
	}
	if v.Plan.Target.String() != "a:5672" || v.Plan.VPN != "default" || len(v.Plan.Unbound["other"]) != 1 {
		t.Errorf("the inputs are %+v", v.Plan.Inputs)
	}
	if !v.Settled() || !v.Covered["q"] || v.PlanAt(7) != v.Since+1 || len(v.Blind) != 1 || v.Blind[0].To.Unix() != 2 || v.ReadAt.Unix() != 3 {
		t.Errorf("the progress is %+v", v)
	}
}

// An earlier release must find nothing new in it, and an upgrade must not change the plan.
func TestAConfigWithoutTemplatesGivesThePlanThatWasRecorded(t *testing.T) {
	r := newRecords()
	must(0, json.Unmarshal(must(os.ReadFile("testdata/format2.json")), &r.all))
	recorded := newProcess(t, r, "").Versions().Plan()
	if now := planToRecord(t); !bytes.Equal(now.Encoded(), recorded.Encoded()) {
		t.Errorf("got\n%s\nwant\n%s", now.Encoded(), recorded.Encoded())
	}
}

func planToRecord(t *testing.T) *journal.Plan {
	const rules = "naming { root = \"acme\" }\nexchange \"x\" { return = true }\nqueue \"other\" { mirror_ttl = \"1m\" }\nqueue \"q\" { owner = \"app\" }"
	const before = shop + "; x c -> other; x c -> gone"
	return at(wanted(t, rules, before, shop), must(wanted(t, rules, before, before).Next(nil)), "q", journal.Moved)
}

func recordJournal(t *testing.T, path string) {
	plan := planToRecord(t)
	r := &records{all: map[string]amqpside.Table{}}
	must(newProcess(t, r, "").Update(t.Context(), r, func(next *journal.Version, _ journal.Versions) {
		next.SetPlan(plan)
		next.Flushed, next.ReadAt = next.Since, time.Unix(3, 0)
		next.Cover([]string{"q"})
		next.OpenBlind([]string{"other"}, time.Unix(1, 0), journal.CauseTopology)
		next.CloseBlind(nil, time.Unix(2, 0))
	}))
	must(newProcess(t, r, "").Update(t.Context(), r, func(next *journal.Version, _ journal.Versions) { next.Ahead[7] = next.Since + 1 }))
	file := must(os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644))
	defer file.Close()
	must(0, json.NewEncoder(file).Encode(r.all))
}
