//go:build e2e

package e2e

import (
	"encoding/base64"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/internal/testkit/need"
)

// This runs the output's guard as Terraform would, with no Terraform.
func TestTerraformsGuardPassesOnlyWhatIsKnownToBeMissing(t *testing.T) {
	t.Parallel()
	need.Programs(t, "curl")
	w := newWorld(t)
	w.useManagedSandbox(sandbox.Options{}, "tenant")
	w.bind("amq.direct", "k", "a/b c", nil)
	output := w.cli("plan", "--format", "terraform").expect(0).stdout.String()
	script := regexp.MustCompile(`(?s)<<-SH\n(.*)\n +SH\n`).FindStringSubmatch(output)[1]
	path := regexp.MustCompile(`"(/config/msgVpns/default/queues/.*)"`).FindStringSubmatch(output)[1]
	guard := func(login, managed, refusal string) {
		t.Helper()
		shell := exec.Command("sh", "-c", script)
		shell.Env = append(os.Environ(), "ADDRESS=it", "URL=http://"+w.sandbox.SEMPAddr()+"/SEMP/v2"+path, "MANAGED="+managed,
			"LOGIN="+base64.StdEncoding.EncodeToString([]byte(login)), "no_proxy=127.0.0.1")
		said, err := shell.CombinedOutput()
		if (err != nil) != (refusal != "") || !strings.Contains(string(said), refusal) {
			t.Errorf("as %s: %v, %q; want %q", login, err, said, refusal)
		}
	}
	guard("tenant:semp-secret", "false", "")
	guard("tenant:wrong", "false", "Cannot tell")
	guard("stranger:semp-secret", "false", "Cannot tell")
	w.semp(http.MethodPost, "/config/msgVpns/default/queues", `{"queueName":"a/b c"}`)
	guard("tenant:semp-secret", "false", "creating it would reset it")
	guard("tenant:semp-secret", "true", "")
}
