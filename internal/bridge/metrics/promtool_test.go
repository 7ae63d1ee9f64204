//go:build e2e

package metrics

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/testkit/need"
)

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), need.Promtool(t), args...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, output)
	}
}

func sample(t *testing.T) (served string) {
	v := vhostOf(mirrored("q", 1))
	v.Exchanges = map[string]bridge.ExchangeCounts{"x": {Forwarded: 1}}
	return scraper(t, maxQueues)(v)
}

func TestTheAlertRulesPassTheirTests(t *testing.T) {
	promtool(t, "", "test", "rules", "../../../configs/alerts_test.yml")
}

func TestTheMetricsFollowPrometheusConventions(t *testing.T) {
	promtool(t, sample(t), "check", "metrics")
}

// dashboardQueries returns them with Grafana's variables filled in.
func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
	}
	if err := json.Unmarshal([]byte(readConfig(t, "grafana-dashboard.json")), &dashboard); err != nil {
		t.Fatal(err)
	}
	values := []string{"$__rate_interval", "5m", "$__range", "3h"}
	for _, variable := range dashboard.Templating.List {
		values = append(values, "$"+variable.Name, ".*")
		if variable.Type == "query" {
			queries = append(queries, regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).ReplaceAllString(variable.Query, "count by ($2) ($1)"))
		}
	}
	for _, panel := range dashboard.Panels {
		if len(panel.Targets) == 0 && panel.Type != "row" {
			t.Errorf("panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	for i := range queries {
		queries[i] = strings.NewReplacer(values...).Replace(queries[i])
		if strings.Contains(queries[i], "$") {
			t.Errorf("%s has a variable that the dashboard lacks", queries[i])
		}
	}
	return queries
}

func TestTheDashboardsQueriesParseAndAskForWhatIsServed(t *testing.T) {
	served, rules := sample(t), "groups:\n- name: dashboard\n  rules:\n"
	queries := dashboardQueries(t)
	if len(queries) == 0 {
		t.Fatal("found no queries")
	}
	for i, query := range queries {
		rules += fmt.Sprintf("  - {record: query%d, expr: %q}\n", i, query)
		metrics := regexp.MustCompile(`topicbridge_\w+`).FindAllString(query, -1)
		if len(metrics) == 0 {
			t.Errorf("%s uses none of our metrics", query)
		}
		for _, metric := range metrics {
			series := regexp.MustCompile(`(?m)^` + metric + `\{.*`).FindString(served)
			if series == "" {
				t.Errorf("%s is not served", metric)
			}
			for _, label := range regexp.MustCompile(`\b(vhost|exchange|outcome|queue|way|stage)\b`).FindAllString(query, -1) {
				if !strings.Contains(series, label+`="`) {
					t.Errorf("%s has no label %s", metric, label)
				}
			}
		}
	}
	path := filepath.Join(t.TempDir(), "rules.yml")
	if err := os.WriteFile(path, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	promtool(t, "", "check", "rules", path)
}
