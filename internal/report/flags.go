package report

import (
	"strings"

	"github.com/topicbridge/topicbridge/internal/report/term"
)

const usualConfig = "topicbridge.hcl"

// Flags are those that tell a command where the config and the topology are.
type Flags struct {
	Config, Definitions string
	// URLs are printed as they are, so they must hold no password.
	URLs   []string
	Vhosts []string
}

// command writes a command that works from the bridge's config, as a line for a shell.
func (f Flags) command(name string, args ...string) string {
	f.URLs = nil // a command that changes a broker takes none
	if f.Config == "" {
		f.Config, f.Definitions = usualConfig, "" // a file given with no config may not be the bridge's
	}
	if f.Definitions == "-" {
		f.Definitions = "" // what came by standard input is gone
	}
	return f.repeat(name, args...)
}

// repeat writes a command with just these flags, as a line for a shell.
func (f Flags) repeat(name string, args ...string) string {
	words := []string{"topicbridge", name}
	add := func(flag, value string) {
		if value != "" {
			words = append(words, flag, value)
		}
	}
	add("-c", f.Config)
	add("-d", f.Definitions)
	for _, url := range f.URLs {
		add("--url", url)
	}
	for _, vhost := range f.Vhosts {
		add("--vhost", vhost)
	}
	return strings.Join(mapped(append(words, args...), term.ShellWord), " ")
}
