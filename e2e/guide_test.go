//go:build e2e

package e2e

import (
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestTheGuidesCommandsWork(t *testing.T) {
	t.Parallel()
	w := newWorldOn(t, privateNode(t)) // it asks whether the whole broker may be switched off
	w.importSaga()
	check(t, w.conn.Close())
	guide, err := os.ReadFile("../docs/migration.md")
	check(t, err)
	fillIn := strings.NewReplacer(
		`env("RABBITMQ_URL")`, `"`+w.sourceURL+`"`, `env("RABBITMQ_MANAGEMENT_URL")`, `"`+w.managementURL+`"`,
		`env("TARGET_URL")`, `"amqp://`+w.sandbox.AMQPAddr()+`"`, `env("SEMP_URL")`, `"http://admin@`+w.sandbox.SEMPAddr()+`"`,
		"definitions.json", w.writeFile("definitions.json", string(w.api(http.MethodGet, "definitions", "", ""))),
	)
	path, config := w.writeFile("topicbridge.hcl", ""), ""

	var bridge *process
	commands := 0
	for _, block := range regexp.MustCompile("(?s)```(hcl|sh)\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
		if block[1] == "hcl" {
			config += fillIn.Replace(block[2])
			check(t, os.WriteFile(path, []byte(config), 0o600))
			continue
		}
		for line := range strings.Lines(block[2]) {
			command, comment, _ := strings.Cut(line, "#")
			args := strings.Fields(strings.Replace(command, "topicbridge.hcl", path, 1))[1:]
			switch commands++; {
			case strings.HasPrefix(line, "kill -HUP"):
				bridge.signal(syscall.SIGHUP)
				bridge.awaitLog("msg=reloaded", 1)
			case strings.HasPrefix(line, "kill"):
				bridge.stop()
			case slices.Contains(args, "&"):
				bridge = start(t, args[:len(args)-1]...)
				bridge.awaitLog("msg=bridging", 1)
			case strings.Contains(comment, "exits 2"):
				start(t, args...).expect(2)
			case slices.Contains(args, "off"): // RabbitMQ's statistics lag
				eventually(t, line, func() bool {
					p := start(t, args...)
					<-p.exited
					return p.cmd.ProcessState.Success()
				})
			default:
				start(t, args...).expect(0)
			}
		}
	}
	if commands < 10 {
		t.Errorf("found only %d commands in the guide", commands)
	}
}
