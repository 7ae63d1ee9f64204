package journal_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/topicbridge/topicbridge/internal/journal"
)

const shop = "topic x; x a.* -> q; x b -> other"

// process is one reader and writer of a journal.
type process struct {
	*journal.Journal
	t       *testing.T
	records *records
}

func newProcess(t *testing.T, r *records, rules string) process {
	p := process{journal.New(r, wanted(t, rules, "", shop)), t, r}
	must(p.Load(t.Context()))
	return p
}

// put appends a plan on top of what the process last read, and settles it.
func (p process) put(plan *journal.Plan) error {
	_, err := p.Append(p.t.Context(), p.records, p.Versions(), func(next *journal.Version) {
		next.SetPlan(plan)
		next.ForgetBacklog()
	})
	return err
}

func stageOfQ(t *testing.T, r *records) journal.Stage {
	return newProcess(t, r, "").Versions().Plan().Stages["q"]
}

func TestAnyProcessGetsTheSamePlanWhateverItsConfig(t *testing.T) {
	rules := `
		naming { root = "acme" }
		exchange "x" {
			return = true
			tap = ["extra"]
		}
		queue "q" {
			mode = "drain"
			owner = "app"
		}
		queue "other" {
			mirror_ttl = "1m"
			subscriptions = []
		}`
	r, w := newRecords(), wanted(t, rules, "", shop)
	w.Plan.SharedRoot = "acme"
	plan := must(w.Next(nil))
	must(0, newProcess(t, r, rules).put(plan))

	read := newProcess(t, r, `queue "*" { mode = "skip" }`).Versions().Plan()
	if read.Queue("q").Endpoint != "acme/q" || read.Return == nil {
		t.Errorf("read %+v", read.VhostPlan)
	}
	if !reflect.DeepEqual(read.Queues, plan.Queues) || !reflect.DeepEqual(read.Exchanges, plan.Exchanges) ||
		!reflect.DeepEqual(read.Tap, plan.Tap) || !reflect.DeepEqual(read.Return, plan.Return) {
		t.Errorf("read %+v\nwrote %+v", read.VhostPlan, plan.VhostPlan)
	}
	if must(w.Next(read)) != read {
		t.Error("the same config makes another plan of it")
	}
}

func TestAWriterThatHasFallenBehindFails(t *testing.T) {
	// After a few versions the stale writer's number has been used and is free again.
	for versionsSince := 1; versionsSince <= 4; versionsSince++ {
		r, w := newRecords(), wanted(t, "", "", shop)
		cutover := newProcess(t, r, "")
		mirrored := must(w.Next(nil))
		must(0, cutover.put(mirrored))
		standby := newProcess(t, r, "")
		for i := range versionsSince {
			must(0, cutover.put(at(wanted(t, "", "", fmt.Sprintf("%s; x k%d -> other", shop, i)), mirrored, "q", journal.Draining)))
		}

		err := standby.put(must(wanted(t, "", "", shop+"; x new -> q").Next(mirrored)))
		if stage := stageOfQ(t, r); !errors.Is(err, journal.ErrConflict) || stage != journal.Draining {
			t.Errorf("%d versions behind: %v, and q is %s", versionsSince, err, stage)
		}
	}
}

func TestConcurrentUpdatesAllCount(t *testing.T) {
	const writers, each = 4, 10
	r := newRecords()
	must(0, newProcess(t, r, "").put(must(wanted(t, "", "", shop).Next(nil))))
	var running sync.WaitGroup
	for writer := range writers {
		p := newProcess(t, r, "")
		running.Go(func() {
			for i := range each {
				must(p.Update(t.Context(), r, func(next *journal.Version, _ journal.Versions) {
					next.OpenBlind([]string{fmt.Sprint(writer, i)}, next.ReadAt, "")
					next.ForgetBacklog()
				}))
			}
		})
	}
	running.Wait()
	if got := len(newProcess(t, r, "").Versions().Newest().Blind); got != writers*each {
		t.Errorf("%d of %d updates are in the journal", got, writers*each)
	}
}

func TestWhatABackupBringsBackIsIgnored(t *testing.T) {
	r, w := newRecords(), wanted(t, "", "", shop)
	p := newProcess(t, r, "")
	must(0, p.put(must(w.Next(nil))))
	backup := maps.Clone(r.all)
	must(0, p.put(at(w, p.Versions().Plan(), "q", journal.Draining)))
	maps.Copy(r.all, backup)
	if versions := newProcess(t, r, "").Versions(); len(versions) != 1 || versions.Plan().Stages["q"] != journal.Draining {
		t.Errorf("there are %d versions, and q is %s", len(versions), versions.Plan().Stages["q"])
	}
}

func TestAWriterThatDiesLeavesTheOldVersionOrTheNew(t *testing.T) {
	var large strings.Builder // of several parts
	for range 6000 {
		fmt.Fprintf(&large, "x %s -> q;", rand.Text())
	}
	w := wanted(t, "", "", "direct x;"+large.String())
	mirrored := must(w.Next(nil))
	draining := at(w, mirrored, "q", journal.Draining)
	seen := map[journal.Stage]int{}
	for writes := range 8 {
		r := newRecords()
		p := newProcess(t, r, "")
		must(0, p.put(mirrored))
		r.writesLeft = writes + 1
		err := p.put(draining)
		stage := stageOfQ(t, r)
		if seen[stage]++; (err == nil) != (stage == journal.Draining) {
			t.Errorf("after %d writes: %v, and q is %s", writes, err, stage)
		}
	}
	if seen[journal.Mirrored] < 3 || seen[journal.Draining] < 2 {
		t.Errorf("the deaths fell on %v", seen)
	}
}

func TestWithoutTheManagementAPIOnlyACurrentJournalIsConfirmed(t *testing.T) {
	r, w := newRecords(), wanted(t, "", "", shop)
	active := newProcess(t, r, "")
	must(0, active.put(must(w.Next(nil))))
	standby := newProcess(t, r, "")
	r.unreadable = true
	if _, err := standby.Confirm(t.Context(), r); err != nil {
		t.Errorf("a current journal: %v", err)
	}
	for _, stage := range []journal.Stage{journal.Emptying, journal.Draining} {
		r.unreadable = false
		must(0, active.put(at(w, active.Versions().Plan(), "q", stage)))
		r.unreadable = true
		if _, err := standby.Confirm(t.Context(), r); err == nil {
			t.Errorf("one that lacks the stage %s is confirmed", stage)
		}
	}
}

func TestALaterFormatIsRefused(t *testing.T) {
	r := newRecords()
	must(0, newProcess(t, r, "").put(must(wanted(t, "", "", shop).Next(nil))))
	for _, record := range r.all {
		record["format_version"] = int64(3)
	}
	if _, err := journal.New(r, wanted(t, "", "", shop)).Load(t.Context()); err == nil || !strings.Contains(err.Error(), "newer topicbridge") {
		t.Errorf("got %v", err)
	}
}
