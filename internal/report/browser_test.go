//go:build e2e

package report

import (
	"bytes"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/testkit/need"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
)

// dumpDOM returns a page as it stands once its scripts have run.
func dumpDOM(t *testing.T, address string) string {
	t.Helper()
	chromium := need.Chromium(t)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root without it
	}
	var log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), chromium, append(args, address)...)
	cmd.Stderr = &log
	dom, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	return string(dom)
}

// step is something that a reader does, and the text that a selector then finds.
type step struct {
	Type   string   `json:"type,omitempty"`
	Click  string   `json:"click,omitempty"`
	Select string   `json:"select"`
	Want   []string `json:"-"`
}

// browse has testdata/reader.html take the steps in one browser.
func browse(t *testing.T, r *Report, steps []step) {
	t.Helper()
	browseWith(t, r, nil, steps)
}

func browseWith(t *testing.T, r *Report, services *Services, steps []step) {
	t.Helper()
	script, err := json.Marshal(steps)
	if err != nil {
		t.Fatal(err)
	}
	page := render(t, func(w io.Writer) error { return r.WriteHTMLWith(w, services) })
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir("testdata")))
	mux.HandleFunc("/report.html", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) })
	server := httptest.NewServer(mux)
	defer server.Close()

	dom := dumpDOM(t, server.URL+"/reader.html#"+url.PathEscape(string(script)))
	var seen [][]string
	if output := regexp.MustCompile(`<output>(.*)</output>`).FindStringSubmatch(dom); output == nil ||
		json.Unmarshal([]byte(html.UnescapeString(output[1])), &seen) != nil || len(seen) != len(steps) {
		t.Fatalf("the reader did not finish:\n%s", dom)
	}
	for i, s := range steps {
		if !slices.Equal(seen[i], s.Want) {
			t.Errorf("step %d: %s is %q, want %q", i+1, s.Select, seen[i], s.Want)
		}
	}
}

const rowNames = ".rows > .row > summary code"

func TestPageOpensOnTheOverviewWithRowsThatExpand(t *testing.T) {
	const (
		tallies = "#overview:not([hidden]) .tally span"
		family  = ".row:has(.more)"
	)
	browse(t, planFrameworks(t, ""), []step{
		{Select: tallies, Want: []string{"6 ready", "57 undecided", "5 skipped"}},
		{Select: ".decision code", Want: []string{"framework-*", "delay-queues", "replies-likely", "default-exchange-only"}},
		{Select: "#steps li:nth-child(2) code", Want: []string{"topicbridge plan -c topicbridge.hcl"}},
		{Select: ".body"},
		{Select: family + " .name > *", Want: []string{"nsb.v2.delay-level-00", "and 27 more like it"}},
		{Click: family + " summary", Select: ".family .row:last-child code", Want: []string{"nsb.v2.delay-level-27"}},
		{Click: ".family summary", Select: ".family [open] .sides li:first-child, .whole summary", Want: []string{
			`nsb.v2.delay-level-00 "*{27}.1.#"`, "In full", "nsb.v2.delay-level-00/*{27}/1", "All 56 in full",
		}},
		{Click: "section + section .whole summary", Select: ".whole li:first-child", Want: []string{"nsb.v2.delay-level-00/" + strings.Repeat("*/", 27) + "1"}},
		{Click: ".codes a", Select: "#view h2", Want: []string{"delay-queues"}},
		{Select: tallies},
		{Click: "#view-overview", Select: "#status", Want: []string{"68 of 68 queues"}},
		{Click: "#readiness-ready", Select: ".row:first-of-type .state, #status", Want: []string{"6 of 68 queues · show all", "ready"}},
		{Select: "#view:focus .row:first-of-type code", Want: []string{"orders.billing"}},
		{Click: "#view-overview", Select: "#views [aria-current]", Want: []string{"Overview"}},
		{Click: ".decision", Select: "#status", Want: []string{"6 findings · show all"}},
	})
}

func TestPageSearchesFiltersAndDraws(t *testing.T) {
	browseWith(t, sample(), sampleServices(t), []step{
		{Select: rowNames, Want: []string{"shard", "late?", "jobs", "billing", "europe", "amq.gen-1"}},
		{Click: "#verdict-bridged", Select: rowNames, Want: []string{"late?"}},
		{Select: ".evidence dd:first-of-type", Want: []string{`exchange "orders", key "a.a.late"`}},
		{Click: "#verdict-bridged", Select: "#status", Want: []string{"6 of 6 queues"}},
		{Type: "ORDERS/*", Select: rowNames, Want: []string{"late?", "billing"}},
		{Click: "#verdict-exact", Select: rowNames, Want: []string{"billing"}},
		{Click: "#status a", Select: "#status", Want: []string{"6 of 6 queues"}},
		{Click: "#view-findings", Select: "#view .badge", Want: []string{"error", "warning", "info", "waived warning"}},
		{Click: "#view-users", Select: "#view h2", Want: []string{"till"}},
		{Click: "#view-routing", Select: "a.node title", Want: []string{"unrouted: fanout", "regions: headers, internal", "billing: exact", "late?: bridged"}},
		{Select: ":focus", Want: []string{"Routing"}},
		{Select: ".edge.alternate title, .edge.bridged text", Want: []string{"if nothing else matches", `"#.late"`}},
		{Click: "a.node[href$=regions]", Select: ".node title", Want: []string{"orders: topic", "regions: headers, internal", "europe: exact"}},
		{Click: "a.node.exact", Select: rowNames, Want: []string{"europe"}},
		{Click: "#view-services", Select: ".part h3", Want: []string{"Not observed", "Done", "Wave 1", "Wave 2", "Needs work first", "Idle queues", "Who uses what"}},
		{Type: "direct reply-to", Select: "#view h2", Want: []string{"pricing", "web"}},
		{Click: "#status a", Select: ".card.error h2", Want: []string{"log"}},
	})
}

func TestPageShowsHostileNamesAsText(t *testing.T) {
	names := mapped(hostileNames, term.Clean)
	hostile := named(hostileNames...)
	browseWith(t, hostile, servicesNamed(t, hostileNames...), []step{
		{Select: rowNames, Want: names},
		{Click: ".row:nth-of-type(2) summary", Select: ".body .sides li:only-child, .codes a", Want: []string{term.Clean(hostile.Vhosts[0].Queues[1].Bindings[0].describe()), "renamed"}},
		{Select: "img, main script, footer script"},
		{Click: "#view-users", Select: "#view h2", Want: names},
		{Click: "#view-findings", Select: "img, main script"},
		{Click: "#view-services", Select: ".part:last-child h2", Want: mapped(slices.Sorted(slices.Values(hostileNames)), term.Clean)},
		{Select: "img, main script"},
		{Click: "#view-routing", Select: ".choice code", Want: names},
		{Click: "#exchange-1", Select: ".node.bridged title", Want: []string{names[1] + ": bridged"}},
		{Click: ".node.bridged", Select: rowNames, Want: names[1:2]},
		{Type: "__proto__", Select: rowNames, Want: []string{"__proto__"}},
	})
}

func TestPageShowsTenThousandQueuesAPageAtATime(t *testing.T) {
	text, _ := topotest.Large(10_000)
	e, err := estate.New(&config.Config{}, topotest.Parse(t, text))
	if err != nil {
		t.Fatal(err)
	}
	browse(t, New(e, nil), []step{
		{Select: "#status, .more", Want: []string{"10000 of 10000 queues", "and 999 more like it", "and 999 more like it", "and 7999 more like it"}},
		{Click: ".row summary", Select: ".family > a", Want: []string{"and 950 more: list all 1000"}},
		{Click: ".family > a", Select: ".pager b", Want: []string{"1 of 40"}},
		{Click: "#page-Last", Select: ".pager b, .row:nth-of-type(26)", Want: []string{"40 of 40"}},
		{Type: "order.n9876.paid", Select: rowNames, Want: []string{"q9876"}},
		{Click: "#view-routing", Select: ".node title", Want: []string{"t26: topic", "q9876: exact"}},
		{Click: "#status a", Select: ".card .pager b", Want: []string{"1 of 8"}},
		{Select: "#view-services"},
	})
}

func TestPageOpensFromAFileAtALinkedView(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(render(t, sample().WriteHTML)), 0o600); err != nil {
		t.Fatal(err)
	}
	dom := dumpDOM(t, "file://"+path+"#view=routing&verdict=unknown")
	if !strings.Contains(dom, "<title>shard: unknown</title>") || strings.Contains(dom, "<title>billing: exact</title>") {
		t.Errorf("the diagram is not that of the unknown queue:\n%s", dom)
	}
}
