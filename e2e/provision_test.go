//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	goamqp "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/internal/testkit/need"
)

// useManagedSandbox gives the world a sandbox that tells its SEMP users apart, and logs in as one.
func (w *world) useManagedSandbox(options sandbox.Options, user string) {
	w.t.Helper()
	options.Managers = map[string]sandbox.Manager{
		"admin":    {Password: "admin", Global: sandbox.Admin},
		"tenant":   {Password: "semp-secret", VPNs: map[string]sandbox.Access{"default": sandbox.ReadWrite}},
		"reader":   {Password: "semp-secret", VPNs: map[string]sandbox.Access{"default": sandbox.ReadOnly}},
		"stranger": {Password: "semp-secret"},
	}
	w.useSandbox(options)
	w.target = strings.Replace(w.target, "admin:", user+":", 1)
}

func (w *world) setInTarget(line string) {
	w.target = strings.Replace(w.target, "target {", "target {\n"+line, 1)
}

func (w *world) assertQueuesOnTarget(want ...string) {
	w.t.Helper()
	if got := w.listed("queues", "queueName"); !slices.Equal(got, want) {
		w.t.Errorf("the target has the queues %q, want %q", got, want)
	}
}

func (w *world) assertAttribute(path, attribute, want string) {
	w.t.Helper()
	type object struct{ Data map[string]any }
	if got := fmt.Sprint(decode[object](w.t, w.semp(http.MethodGet, "/config"+path, "")).Data[attribute]); got != want {
		w.t.Errorf("%s of %s is %s, want %s", attribute, path, got, want)
	}
}

func (w *world) hasPlannedUsername() bool {
	w.t.Helper()
	return slices.ContainsFunc(w.listed("clientUsernames", "clientUsername"), func(name string) bool { return name != "default" })
}

// actAsAdministrator runs the commands that apply has listed.
func (w *world) actAsAdministrator(apply *process) {
	w.t.Helper()
	need.Programs(w.t, "curl")
	_, rest, _ := strings.Cut(apply.stdout.String(), "SEMP_ADMIN set to user:password:\n")
	script, _, _ := strings.Cut(rest, "\n\n")
	shell := exec.Command("sh", "-e", "-c", script)
	shell.Env = append(os.Environ(), "SEMP_ADMIN=admin:admin", "no_proxy=127.0.0.1")
	if answers, err := shell.CombinedOutput(); err != nil || len(answers) == 0 || strings.Contains(string(answers), `"error"`) {
		w.t.Fatalf("%s\n%v: %s", script, err, answers)
	}
}

// prose joins the lines that a terminal's width has broken.
func prose(p *process) string { return strings.Join(strings.Fields(p.output()), " ") }

func TestAUserOfOneVPNMigratesAndLeavesProfilesToAnAdministrator(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.useManagedSandbox(sandbox.Options{}, "tenant")
	w.bind("amq.direct", "k", "q", nil)
	w.cli("apply", "--dry-run").expect(0, "global mesh-manager", "2 that cannot be made yet")
	w.assertQueuesOnTarget()

	bridge := w.bridge()
	bridge.awaitLog("needs more rights", 1)
	w.publish(text("amq.direct", "k", "mirrored"))
	w.awaitTwin("q", 1)
	bridge.stop()
	w.move("q", "moved") // with a bridge of its own
	w.assertTwinHolds("q", "mirrored")

	w.cli("apply", "--yes", "--no-users").expect(0, "apart from the users")
	partial := w.cli("apply", "--yes").expect(2, "create client username")
	if !strings.HasSuffix(partial.stdout.String(), "Made 0 of 2 changes: the target does not have the whole plan.\n") || strings.Contains(partial.output(), "semp-secret") {
		t.Errorf("it ends with:\n%s", partial.output())
	}
	w.actAsAdministrator(partial)
	if w.hasPlannedUsername() {
		t.Fatal("a username was made before its profile")
	}

	// Its ACL profile now allows more than the plan.
	profile := w.listed("aclProfiles", "aclProfileName")[1]
	w.semp(http.MethodPost, "/config/msgVpns/default/aclProfiles/"+profile+"/publishTopicExceptions", `{"publishTopicExceptionSyntax":"smf","publishTopicException":"payroll/>"}`)
	w.cli("apply", "--yes").expect(2, "unplanned topics")
	w.bridge().stop()
	if w.hasPlannedUsername() {
		t.Fatal("a username was made with more rights than planned")
	}
	w.cli("apply", "--yes", "--prune").expect(0, "Made 2 changes.")
	if !w.hasPlannedUsername() {
		t.Error("the username is missing")
	}
}

func TestUsersCanBeLeftOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.bridge("--no-users").stop()
	w.setInTarget("users = false")
	w.bind("amq.direct", "k", "later", nil)
	w.cli("apply", "--yes").expect(0, "Made 2 changes.")
	if profiles := w.listed("clientProfiles", "clientProfileName"); w.hasPlannedUsername() || len(profiles) != 1 {
		t.Errorf("users were provisioned, with the profiles %q", profiles)
	}
}

func TestAUserWhoMayNotProvisionIsToldWhatToAskFor(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "it's $(k)", "q \"`x`", nil)
	w.useManagedSandbox(sandbox.Options{}, "stranger")
	w.cli("apply", "--yes").expect(1, `may not read Message VPN "default"`)

	w.useManagedSandbox(sandbox.Options{}, "reader")
	w.setInTarget("users = false")
	w.cli("run", "--apply").expect(1, "needs more rights")
	w.actAsAdministrator(w.cli("apply", "--yes").expect(1, "Made 0 of 2 changes", "the bridge cannot start"))
	w.actAsAdministrator(w.cli("apply", "--yes").expect(1, "Made 0 of 1 change"))
	w.cli("apply", "--yes").expect(0, "No changes")
	w.cutover(inMode("*", "drain")).expect(1, "takes read-write access")
}

func TestAPlanThatDoesNotFitChangesNothing(t *testing.T) {
	t.Parallel()
	w, other := newWorld(t), newWorld(t)
	w.useSandbox(sandbox.Options{MaxEndpoints: 4, MaxSubscriptions: 6})
	second, err := w.sandbox.AddVPN("second")
	check(t, err)
	w.semp(http.MethodPost, "/config/msgVpns/second/queues", `{"queueName":"theirs"}`)
	for _, queue := range []string{"a", "b"} {
		w.bind("amq.direct", "k", queue, nil)
		other.bind("amq.direct", "k", queue, nil)
	}
	w.sourceURL = strings.TrimSuffix(w.sourceURL, url.PathEscape(w.vhost))
	w.source = fmt.Sprintf("vhosts = [%q, %q]", w.vhost, other.vhost)
	w.rules = fmt.Sprintf("vhost %q {\ntarget {\nurls = [\"amqp://%s\"]\nvpn = \"second\"\n}\n}", other.vhost, second)
	refused := func(numbers string) {
		t.Helper()
		for _, args := range [][]string{{"apply", "--yes"}, {"apply", "--dry-run"}, {"run", "--apply"}} {
			w.cli(args...).expect(1, "nothing was changed", numbers, "1 too many")
		}
		w.assertQueuesOnTarget()
		if w.hasPlannedUsername() || w.depth(tapQueue) >= 0 || other.depth(tapQueue) >= 0 {
			t.Error("something was changed")
		}
	}
	refused("endpoints: the plan adds 4, and the broker allows 4, with 1 in use")

	w.rules += "\n" + inMode("b", "skip")
	for i := range 5 {
		w.semp(http.MethodPost, "/config/msgVpns/second/queues/theirs/subscriptions", fmt.Sprintf(`{"subscriptionTopic":"t%d"}`, i))
	}
	refused("subscriptions: the plan adds 2, and the broker allows 6, with 5 in use")

	w.semp(http.MethodDelete, "/config/msgVpns/second/queues/theirs/subscriptions/t0", "")
	w.cli("apply", "--yes").expect(0)
	w.assertQueuesOnTarget("a")
}

func TestALimitThatCannotBeSeenIsSaidToBeUnseenAndStopsNothingElse(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.useManagedSandbox(sandbox.Options{MaxEndpoints: 2}, "tenant")
	_, err := w.sandbox.AddVPN("hidden")
	check(t, err)
	w.semp(http.MethodPost, "/config/msgVpns/hidden/queues", `{"queueName":"theirs"}`)
	w.bind("amq.direct", "k", "a", nil)
	w.bind("amq.direct", "k", "b", nil)
	w.cli("apply", "--yes", "--no-users").expect(1, "Not fully checked, endpoints", "has no room", "Made 2 of 4 changes")
	w.cli("run", "--apply").expect(1, "meets a limit")
}

func TestASubscriptionIsNotPrunedUntilThereIsRoomForItsReplacement(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.useManagedSandbox(sandbox.Options{MaxSubscriptions: 2}, "tenant")
	_, err := w.sandbox.AddVPN("hidden")
	check(t, err)
	w.semp(http.MethodPost, "/config/msgVpns/hidden/queues", `{"queueName":"theirs"}`)
	w.semp(http.MethodPost, "/config/msgVpns/hidden/queues/theirs/subscriptions", `{"subscriptionTopic":"theirs"}`)
	w.bind("amq.topic", "a.b", "q", nil)
	w.rules = inMode("q", "moved")
	w.cli("apply", "--yes", "--no-users").expect(0)
	w.bind("amq.topic", "a.*", "q", nil)
	w.cli("apply", "--yes", "--no-users", "--prune").expect(1, "has no room", "Made 0 of 2 changes")
	w.sendNatively("topic://amq.topic/a/b", native("from a moved producer", nil))
	w.assertTwinHolds("q", "from a moved producer")
}

func TestABridgeThatMeetsALimitKeepsTheOthersFlowing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	limit := func(attributes string) { w.semp(http.MethodPatch, "/config/msgVpns/default", attributes) }
	limit(`{"maxEndpointCount":1,"maxSubscriptionCount":1}`)
	w.bind("amq.direct", "k", "q", nil)
	bridge := w.bridge()
	w.bind("amq.direct", "k", "late", nil)
	w.bind("amq.direct", "new", "q", nil)
	w.awaitTapBinding("new", true)
	bridge.awaitLog("meets a limit", 1)
	w.publish(text("amq.direct", "k", "for both"), text("amq.direct", "new", "by name"))
	w.assertTwinHolds("q", "for both", "by name")

	bridge.stop()
	w.publish(text("amq.direct", "new", "after a restart"))
	bridge = w.bridge()
	bridge.awaitLog("does not fit", 1)
	w.assertTwinHolds("q", "after a restart")

	limit(`{"maxEndpointCount":10,"maxSubscriptionCount":10}`)
	eventually(t, "the rest of the plan", func() bool {
		return w.twinExists("late") && len(w.twinSubscriptions("late")) == 1 && len(w.twinSubscriptions("q")) == 2
	})
	w.cli("parked", "replay").expect(0)
	w.assertTwinHolds("late", "for both")
}

func TestRemovingAnOrphanMakesRoom(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.semp(http.MethodPatch, "/config/msgVpns/default", `{"maxEndpointCount":2}`)
	w.bind("amq.direct", "k", "q", nil)
	w.bind("amq.direct", "k", "gone", nil)
	bridge := w.bridge()
	_, err := w.channel.QueueDelete("gone", false, false, false)
	check(t, err)
	w.awaitUnsubscribed("gone")
	w.bind("amq.direct", "new", "new", nil)
	bridge.awaitLog("meets a limit", 1)
	w.cli("apply", "--yes").expect(1, "--remove-orphans")
	eventually(t, "room to be made", func() bool { return w.cli("apply", "--yes", "--remove-orphans").exitCode() == 0 })
	w.assertQueuesOnTarget("new", "q")
}

func TestACutoverThatDoesNotFitTakesNoStep(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	limit := func(attributes string) { w.semp(http.MethodPatch, "/config/msgVpns/default", attributes) }
	w.bind("amq.direct", "k", "q", nil)
	w.bind("amq.direct", "other", "q", nil)
	w.bridge()
	limit(`{"maxEndpointCount":1}`) // none for the dead message queue
	w.startMove("q", "drain").expect(1, "no step was taken", "endpoints: the plan adds 1")
	limit(`{"maxEndpointCount":2,"maxSubscriptionCount":1}`)
	w.move("q", "drain")
	w.startMove("q", "moved").expect(1, "no step was taken", "subscriptions: the plan adds 2")
	if stage := w.vhostStatus().Stages["q"]; stage != "draining" || len(w.twinSubscriptions("q")) > 0 {
		t.Errorf("the queue is %s, and its twin has %q", stage, w.twinSubscriptions("q"))
	}
}

func TestMirrorsCannotFillTheSpoolUnannounced(t *testing.T) {
	t.Parallel()
	const warning = "unread mirrors can fill the spool"
	w := newWorld(t)
	w.useSandbox(sandbox.Options{MaxBytes: 4 << 20})
	w.bind("amq.direct", "k", "q", nil)
	w.bind("amq.direct", "other", "beside", nil)
	dry := w.cli("apply", "--dry-run").expect(0, "mirror_quota_mb = 1 ", "mirror_ttl")
	if !strings.Contains(prose(dry), "2 mirrored twins may hold 10000 MB") {
		t.Errorf("the warning lacks the numbers:\n%s", dry.output())
	}
	first := w.bridge()
	if before, _, _ := strings.Cut(first.stderr.String(), "provisioning the target"); !strings.Contains(before, warning) {
		t.Error("no warning came before the first change")
	}
	first.stop()
	again := w.cli("run")
	again.awaitLog(warning, 1)
	again.stop()

	w.setInTarget("mirror_quota_mb = 1")
	if applied := w.cli("apply", "--yes").expect(0, "maxMsgSpoolUsage 5000 -> 1"); strings.Contains(applied.output(), warning) {
		t.Error("the advice does not end the warning")
	}
	bridge := w.bridge()
	for range 20 { // more than the whole spool
		w.publish(message{"amq.direct", "k", amqp.Publishing{Body: make([]byte, 300<<10)}})
	}
	w.publish(text("amq.direct", "other", "still flows"))
	bridge.awaitLog(isWaiting, 1)
	w.assertTwinHolds("beside", "still flows")
	w.receive(w.sandbox.AMQPAddr(), "queue://q", 20, goamqp.ReceiverOptions{})

	w.move("beside", "drain")
	w.assertAttribute(twinPath("beside"), "maxMsgSpoolUsage", "5000")
	w.patchTwin("beside", `{"maxMsgSpoolUsage":3}`) // now it is the operator's
	w.cli("apply", "--yes").expect(0, "No changes")
}

func TestAMirrorsQuotaIsLiftedWhateverTheCutoversConfigSays(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, queue := range []string{"forgotten", "changed"} {
		w.bind("amq.direct", "k", queue, nil)
	}
	bounded := w.with("")
	bounded.setInTarget("mirror_quota_mb = 1")
	bounded.bridge()
	w.cli("apply", "--yes").expect(0, "No changes")
	w.move("forgotten", "drain")
	w.setInTarget("mirror_quota_mb = 2")
	w.move("changed", "drain")
	for _, twin := range w.queues {
		w.assertAttribute(twinPath(twin), "maxMsgSpoolUsage", "5000")
	}
	w.patchTwin("changed", `{"maxMsgSpoolUsage":2}`) // the operator's, though the config has the same
	w.cli("apply", "--yes").expect(0, "No changes")
}

func TestADrainingTwinIsNotFedTwiceByAnOldSubscription(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.topic", "a.*", "q", nil)
	w.cli("apply", "--yes", "--no-users").expect(0)
	w.rules = inMode("q", "drain") + `exchange "amq.topic" { tap = ["a.*"] }`
	w.cli("run", "--apply").expect(1, "twice", "apply --prune")
	w.cli("apply", "--yes", "--no-users", "--prune").expect(0)
	w.configure(`POST /queues/q/subscriptions {"subscriptionTopic":"the/operators/own"}`)
	bridge := w.bridge("--no-users")

	w.configure(`POST /queues/q/subscriptions {"subscriptionTopic":"amq.topic/a/*"}`)
	bridge.awaitLog("messages may arrive twice", 1)
}

func TestANewVPNGetsNoMoreSpoolThanTheBrokerHas(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.useSandbox(sandbox.Options{MaxBytes: 200 << 20})
	w.target = fmt.Sprintf("target {\nvpn = \"fresh\"\nsemp { url = \"http://admin@%s\" }\n}", w.sandbox.SEMPAddr())
	w.bind("amq.direct", "k", "q", nil)
	w.cli("apply", "--yes").expect(0, "mirror_quota_mb = 100 ")
	w.assertAttribute("/msgVpns/fresh", "maxMsgSpoolUsage", "200")
}
