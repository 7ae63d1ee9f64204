//go:build e2e

package e2e

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
)

func TestTheGuidesCommandsWork(t *testing.T) {
	t.Parallel()
	guide, err := os.ReadFile("../docs/migration.md")
	check(t, err)
	steps, severalVhosts, _ := strings.Cut(string(guide), "\n## Several vhosts\n")

	for estate, text := range map[string]string{"order-saga": steps, "frameworks": severalVhosts} {
		t.Run(estate, func(t *testing.T) {
			t.Parallel()
			node := privateNode(t) // the guide asks whether the whole broker may be switched off
			importTopology(t, node, "../configs/"+estate+".json")
			r := newGuideReader(t, node)
			r.follow(text)
			if !r.switchedOff {
				t.Error("the guide never got a yes to switching the whole broker off")
			}
		})
	}
}

// importTopology leaves the export's users out, so that the node keeps its own.
func importTopology(t *testing.T, node *devbroker.Broker, path string) {
	export, err := os.ReadFile(path)
	check(t, err)
	definitions := decode[map[string]json.RawMessage](t, export)
	delete(definitions, "users")
	delete(definitions, "permissions")
	body, err := json.Marshal(definitions)
	check(t, err)
	_, err = node.API(t.Context(), http.MethodPost, "/api/definitions", body)
	check(t, err)
}

var (
	codeBlock = regexp.MustCompile("(?s)```(hcl|sh)\n(.*?)```")
	// usualAddress matches the sandbox's own addresses, and those that init gives its other VPNs.
	usualAddress = regexp.MustCompile(`127\.0\.0\.1:(567\d|8080)\b`)
)

// guideReader does what the guide says, in a directory and on ports of its own.
type guideReader struct {
	t          *testing.T
	dir        string
	management *url.URL
	// addresses holds a free address for each usual one.
	addresses map[string]string
	// written is the config that init wrote last.
	written     string
	bridge      *process
	switchedOff bool
}

func newGuideReader(t *testing.T, node *devbroker.Broker) *guideReader {
	management, err := url.Parse(node.ManagementURL)
	check(t, err)
	return &guideReader{t: t, dir: t.TempDir(), management: management, addresses: map[string]string{}}
}

func (r *guideReader) follow(text string) {
	for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
		language, code := block[1], strings.TrimSpace(block[2])
		excerpt, isExcerpt := strings.CutPrefix(code, "# written by init")
		switch {
		case isExcerpt:
			r.findInWritten(excerpt)
		case language == "hcl":
			r.writeConfig(r.read("topicbridge.hcl") + code + "\n")
		default:
			for line := range strings.Lines(code) {
				r.enter(strings.TrimSpace(line))
			}
		}
	}
}

func (r *guideReader) findInWritten(excerpt string) {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	if !strings.Contains(squeeze(r.written), squeeze(excerpt)) {
		r.t.Errorf("the guide quotes%s\nbut init wrote\n%s", excerpt, r.written)
	}
}

func (r *guideReader) enter(line string) {
	command, comment, _ := strings.Cut(line, "#")
	command = strings.ReplaceAll(command, "rabbit.example.com:15672", r.management.Host)
	words := strings.Fields(command)
	args := words[1:]
	switch {
	case words[0] == "export", words[0] == "bridge=$!": // start and r.bridge stand for these
	case words[0] == "kill" && args[0] == "-HUP":
		reloads := strings.Count(r.bridge.stderr.String(), "msg=reloaded")
		r.bridge.signal(syscall.SIGHUP)
		r.bridge.awaitLog("msg=reloaded", reloads+1)
	case words[0] == "kill":
		r.bridge.stop()
	case args[0] == "init":
		r.init(args)
	case args[0] == "sandbox":
		sandbox := r.start("sandbox", "--amqp", r.free("127.0.0.1:5673"), "--semp", r.free("127.0.0.1:8080"))
		eventually(r.t, "the sandbox to listen", func() bool { return strings.Contains(sandbox.output(), "semp http") })
	case args[0] == "run":
		r.bridge = r.start(args[:slices.Index(args, "2>")]...)
		r.bridge.awaitLog("msg=bridging", 1)
	case strings.Contains(comment, "exits 2"):
		r.start(args...).expect(2)
	case slices.Contains(args, "off"): // RabbitMQ's statistics lag
		eventually(r.t, line, func() bool { return r.start(args...).exitCode() == 0 })
		r.switchedOff = !slices.Contains(args, "--vhost")
	default:
		r.start(args...).expect(0)
	}
}

func (r *guideReader) init(args []string) {
	r.start(args...).expect(0)
	if i := slices.Index(args, "--output"); i >= 0 {
		r.written = r.read(args[i+1])
		return
	}
	r.written = r.read("topicbridge.hcl")
	r.writeConfig(usualAddress.ReplaceAllStringFunc(r.written, r.free))
}

func (r *guideReader) free(usual string) string {
	if r.addresses[usual] == "" {
		port, err := devbroker.FreePort()
		check(r.t, err)
		r.addresses[usual] = "127.0.0.1:" + strconv.Itoa(port)
	}
	return r.addresses[usual]
}

func (r *guideReader) start(args ...string) *process {
	password, _ := r.management.User.Password()
	cmd := exec.Command(binaryFor(args), args...)
	cmd.Env = append(os.Environ(), "RABBITMQ_USERNAME="+r.management.User.Username(), "RABBITMQ_PASSWORD="+password)
	cmd.Dir = r.dir
	return launch(r.t, cmd)
}

func (r *guideReader) read(name string) string {
	text, err := os.ReadFile(filepath.Join(r.dir, name))
	check(r.t, err)
	return string(text)
}

func (r *guideReader) writeConfig(text string) {
	check(r.t, os.WriteFile(filepath.Join(r.dir, "topicbridge.hcl"), []byte(text), 0o600))
}
