package report_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/report"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
)

func compared(t *testing.T, before, after *amqpside.Topology, write func(*report.Comparison, io.Writer) error) string {
	t.Helper()
	c, err := report.Compare(before, after, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := write(c, &text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestALargeComparisonFitsACommentAndLeadsWithTheLoss(t *testing.T) {
	var kept, widened strings.Builder
	for i := range 600 {
		fmt.Fprintf(&kept, "x k%d -> same%[1]d; x k%[1]d -> wider%[1]d\n", i)
		fmt.Fprintf(&widened, "x k%d.more -> wider%[1]d\n", i)
	}
	before := topotest.Parse(t, "topic x; x a -> zebra\n"+kept.String())
	after := topotest.Parse(t, "topic x; queue zebra\n"+kept.String()+widened.String())

	comment := compared(t, before, after, (*report.Comparison).WriteMarkdown)
	_, entries, _ := strings.Cut(comment, "### ")
	omitted := fmt.Sprintf("and %d more", 601-strings.Count(comment, "### "))
	if len(comment) > 65_536 || !strings.HasPrefix(entries, "Queue `zebra`: loses") || !strings.Contains(comment, omitted) {
		t.Errorf("%d bytes, which should say %q: %.400s", len(comment), omitted, comment)
	}
	text := compared(t, before, after, (*report.Comparison).WriteText)
	if strings.Count(text, ": gains\n") != 600 || strings.Contains(text, "same1") || !strings.Contains(text, "600 queues unchanged") {
		t.Errorf("the text should list each change and count the rest: %.400s", text)
	}
}

func TestNamesStayTextInAComparison(t *testing.T) {
	const name = "`<img>|\x1b[2J\n#1"
	before := topotest.Parse(t, "topic x; x a -> q")
	v := &before.Vhosts[0]
	v.Name, v.BrokerVersion = name, name
	v.Queues[0].Name, v.Bindings[0].Destination, v.Bindings[0].RoutingKey = name, name, name
	after := &amqpside.Topology{Vhosts: []amqpside.Vhost{{Name: name}, {Name: name + "2"}}}

	comment := compared(t, before, after, (*report.Comparison).WriteMarkdown)
	text := compared(t, before, after, (*report.Comparison).WriteText)
	if strings.Contains(comment, "<img") || !strings.Contains(comment, "&lt;img") || strings.Contains(comment+text, "\x1b") || strings.Contains(comment+text, "\n#1") {
		t.Errorf("a name is not escaped:\n%s\n%s", comment, text)
	}
}
