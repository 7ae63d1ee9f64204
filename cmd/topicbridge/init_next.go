package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/internal/starter"
)

func writeNextSteps(w io.Writer, c *starter.Config, path string) error {
	var steps []string
	for _, secret := range c.Unset(os.LookupEnv) {
		steps = append(steps, fmt.Sprintf("export %s=...   # of %q at %s", secret.Variable, secret.Of.Username, secret.Of.Host))
	}
	if c.RabbitMQ != nil && c.Rehearsal {
		steps = append(steps, sandboxFor(c)+" &   # stands in for the target")
	}
	steps = append(steps, "topicbridge "+nextCommand(c)+" -c "+term.ShellWord(path))

	wrote := fmt.Sprintf("Wrote %s, which mirrors %s of %s.", path, term.Count(c.Twins, "queue"), term.Count(len(c.Vhosts), "vhost"))
	_, err := fmt.Fprintf(w, "%s\n\nNext:\n  %s\n", term.Clean(wrote), strings.Join(steps, "\n  "))
	return err
}

func nextCommand(c *starter.Config) string {
	switch {
	case c.RabbitMQ == nil:
		return "plan"
	case c.AddsVPNs(): // doctor cannot log in to a VPN before it is made
		return "apply"
	default:
		return "doctor"
	}
}

// sandboxFor gives the command for a sandbox that has room for the twins, and for the bridge's own queues.
func sandboxFor(c *starter.Config) string {
	const ownQueues = 4 // of each vhost: for returns, replies, dead and expired messages
	if endpoints := c.Twins + ownQueues*len(c.Vhosts); endpoints > sandbox.DefaultEndpoints {
		return fmt.Sprintf("topicbridge sandbox --max-endpoints %d", endpoints)
	}
	return "topicbridge sandbox"
}
