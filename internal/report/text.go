package report

import (
	"bufio"
	"fmt"
	"io"

	"github.com/topicbridge/topicbridge/internal/term"
)

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, v := range r.Vhosts {
		fmt.Fprintf(out, "vhost %s -> Message VPN %s\n", term.Clean(v.Name), term.Clean(v.VPN))
		for _, q := range v.Queues {
			fmt.Fprintf(out, "  %s (%s): %s\n", term.Clean(q.Name), q.Mode, q.standing())
			for _, s := range append(q.Subscriptions, q.evidence()...) {
				fmt.Fprintf(out, "    %s\n", term.Clean(s))
			}
		}
	}
	return out.Flush()
}
