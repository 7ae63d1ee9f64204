//go:build e2e

package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

const configTemplate = `source {
  urls          = [%q]
  management    = %q
  prefetch      = %d
  poll_interval = "400ms"
  %s
}
target {
  urls = ["amqp://bridge:secret@%s"]
  vpn  = "default"
  semp { url = "http://admin:secret@%s" }
}
%s
`

// configs writes config files, and keeps the exports that serve as their definitions and as backups.
type configs struct {
	dir     string
	estate  script.Estate
	vhost   string
	user    *url.Userinfo
	exports map[int]*export
	files   int
}

// export is RabbitMQ's definitions of the vhost at some moment.
type export struct {
	text     []byte
	Queues   []exportedQueue
	Bindings []struct {
		Source, Destination string
		RoutingKey          string `json:"routing_key"`
	}
}

type exportedQueue struct{ Name string }

func newConfigs(dir string, estate script.Estate, l *legacy, user *url.Userinfo) *configs {
	return &configs{dir: dir, estate: estate, vhost: l.vhost, user: user, exports: map[int]*export{}}
}

func (c *configs) takeExport(ctx context.Context, version int) error {
	text, err := rabbit.API(ctx, http.MethodGet, "/api/definitions/"+c.vhost, nil)
	if err != nil {
		return err
	}
	c.exports[version] = &export{text: text}
	return json.Unmarshal(text, c.exports[version])
}

// export returns a version's export, which is taken at its first use.
func (c *configs) export(ctx context.Context, version int) (*export, error) {
	if c.exports[version] == nil {
		if err := c.takeExport(ctx, version); err != nil {
			return nil, err
		}
	}
	return c.exports[version], nil
}

// knows reports whether a config that has been written says anything of a queue.
func (c *configs) knows(config script.Config, queue string) bool {
	return !c.estate.File || slices.Contains(c.exports[config.Version].Queues, exportedQueue{queue})
}

// write returns the path of a new config file.
func (c *configs) write(ctx context.Context, config script.Config, t *target) (string, error) {
	e, err := c.export(ctx, config.Version)
	if err != nil {
		return "", err
	}
	c.files++
	path := filepath.Join(c.dir, fmt.Sprintf("%d.hcl", c.files))
	var definitions string
	if c.estate.File {
		definitions = fmt.Sprintf("definitions = %q", path+".json")
		if err := os.WriteFile(path+".json", e.text, 0o600); err != nil {
			return "", err
		}
	}
	source, err := c.asUser(rabbit.VhostURL(c.vhost))
	if err != nil {
		return "", err
	}
	management, err := c.asUser(rabbit.ManagementURL)
	if err != nil {
		return "", err
	}
	text := fmt.Sprintf(configTemplate, source, management, prefetch, definitions, t.sandbox.AMQPAddr(), t.sandbox.SEMPAddr(), c.rules(config))
	return path, os.WriteFile(path, []byte(text), 0o600)
}

func (c *configs) asUser(address string) (string, error) {
	u, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	u.User = c.user
	return u.String(), nil
}

func (c *configs) rules(config script.Config) string {
	var rules strings.Builder
	setMode := func(queue, mode string) { fmt.Fprintf(&rules, "queue %q { mode = %q }\n", queue, mode) }
	for _, queue := range script.Queues {
		if queue == config.Skip {
			setMode(queue, "skip")
		} else {
			setMode(queue, config.Modes[queue].String())
		}
	}
	setMode(script.Wait, config.Modes[script.Work].String())
	setMode(detour, "skip")
	if c.estate.Return {
		setMode(witnessQueue, "skip")
	}
	if c.estate.Return && !config.NoReturn {
		fmt.Fprintf(&rules, "exchange %q { return = true }\n", script.Events)
	}
	return rules.String() + taxonomyRules(config.Taxonomy)
}

func taxonomyRules(t script.Taxonomy) string {
	var rules strings.Builder
	set := func(block, name, attribute, value string) {
		if value != "" {
			fmt.Fprintf(&rules, "%s %q { %s = %q }\n", block, name, attribute, value)
		}
	}
	set("exchange", script.Events, "key", t.Topics.Key)
	set("exchange", script.Events, "topic", t.Topics.Events)
	set("exchange", script.Jobs, "topic", t.Topics.Jobs)
	for _, queue := range t.Renamed {
		set("queue", queue, "twin", script.OtherName(queue))
	}
	return rules.String()
}
