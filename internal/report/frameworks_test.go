package report

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/estate"
)

// planFrameworks plans the example estate, or some of its vhosts, under the rules.
func planFrameworks(t *testing.T, rules string, vhosts ...string) *Report {
	t.Helper()
	path := filepath.Join(t.TempDir(), "c.hcl")
	if err := os.WriteFile(path, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := estate.LoadConfig(path)
	if err != nil {
		t.Fatal(err)
	}
	c.Source.Definitions, c.Source.Vhosts = "../../configs/frameworks.json", vhosts
	e, err := estate.Load(t.Context(), c, nil)
	if err != nil {
		t.Fatal(err)
	}
	return New(e, nil)
}

func TestAFrameworksFindingSaysWhatItFolds(t *testing.T) {
	r := planFrameworks(t, "", "celery", "openstack")
	if len(r.Findings) != 2 {
		t.Fatalf("the findings are %+v", r.Findings)
	}
	for i, phrases := range [][]string{
		{"by the default exchange", "which a mirror cannot see", "replies = true", "no twin for 2 per-process queues", "no transport for Solace"},
		{"replies break", "no twin for 3 per-process queues", "goes on filling", "no transport for Solace"},
	} {
		for _, phrase := range phrases {
			if f := r.Findings[i]; !strings.Contains(f.Message+f.Consequence, phrase) {
				t.Errorf("%s does not say %q: %s", f.Code, phrase, f.Message)
			}
		}
	}
	tasks := r.Vhosts[0].Queues[0]
	if tasks.Framework != "celery" || !strings.Contains(tasks.Unseen, "Celery") || !slices.Equal(tasks.Notes, []string{`Celery sends to queue "celery" by the default exchange (default-exchange-likely)`}) {
		t.Errorf("the queue is %+v", tasks)
	}

	r = planFrameworks(t, "replies = true\nqueue \"*\" { mode = \"drain\" }", "celery")
	i := slices.IndexFunc(r.Findings, func(f findings.Finding) bool { return f.Code == "framework-celery" })
	if message := r.Findings[i].Message; r.Summary.Skipped != 0 || strings.Contains(message, "mirror") || strings.Contains(message, "replies") || strings.Contains(message, "no twin") {
		t.Errorf("drained, with replies: %s, and %s", r.Summary, message)
	}
}

func TestAWaiverHoldsOnlyForWhatItNames(t *testing.T) {
	waive := func(code, object string) string {
		return `waive "` + code + `" {` + "\nobject = \"" + object + "\"\nreason = \"known\"\n}\n"
	}
	aboutProcesses := waive("default-exchange-only", "reply_*") + waive("auto-delete-exchange", "compute_fanout") + waive("queue-lifetime", "celeryev.*")
	folded := aboutProcesses + waive("queue-lifetime", "*") + waive("default-exchange-likely", "*")
	own := waive("framework-celery", "*") + waive("framework-oslo-messaging", "*")
	for rules, want := range map[string][]string{
		folded:       {"framework-celery", "framework-oslo-messaging"}, // they also warn of replies
		own:          nil,
		own + folded: nil,
		own + waive("queue-lifetime", "mistyped"): {"unused-config"},
	} {
		var open []string
		for _, f := range planFrameworks(t, rules, "celery", "openstack").Findings {
			if f.Waived == "" {
				open = append(open, f.Code)
			}
		}
		if !slices.Equal(open, want) {
			t.Errorf("%s: %q are open, want %q", rules, open, want)
		}
	}
}
