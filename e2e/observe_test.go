//go:build e2e

package e2e

import (
	"maps"
)

// These watch a migration through the status command, as its operators do.

type vhostStatus struct {
	Stages         map[string]string
	Orphans        []orphanStatus
	BlindIntervals []blindInterval `json:"blind_intervals"`
	Rebound        []string
	Waiting        []waitingStatus
	Problems       []problemStatus
	Unseen         []string
	Queues         []queueStatus
	ReturnQueue    *loadStatus `json:"return_queue"`
	ReplyQueue     *loadStatus `json:"reply_queue"`
}

type problemStatus struct{ Code, Queue, Reason string }

type queueStatus struct {
	Name, Mode, Stage string
	RabbitMQ          loadStatus
	Twin              *loadStatus
}

type loadStatus struct {
	Exists              *bool
	Messages, Consumers *int
}

type waitingStatus struct {
	Queue    string
	Messages int
}

type orphanStatus struct {
	Queue, Twin         string
	Messages, Consumers int
}

// vhostStatus runs status, whether or not that finds a difference.
func (w *world) vhostStatus() vhostStatus {
	w.t.Helper()
	p := w.cli("status", "--format", "json")
	if p.exitCode() == 1 {
		w.t.Fatal("status failed")
	}
	type report struct{ Vhosts []vhostStatus }
	return decode[report](w.t, []byte(p.stdout.String())).Vhosts[0]
}

func (w *world) assertStages(want map[string]string) {
	w.t.Helper()
	if got := w.vhostStatus().Stages; !maps.Equal(got, want) {
		w.t.Errorf("the stages are %v, want %v", got, want)
	}
}

// awaitReadyOff disconnects the test, which counts as an application, until
// RabbitMQ may be switched off.
func (w *world) awaitReadyOff() {
	w.t.Helper()
	check(w.t, w.conn.Close())
	eventually(w.t, "leave to switch RabbitMQ off", func() bool {
		return w.readyOff().exitCode() == 0
	})
}

// readyOff asks about the world's vhost alone, since other tests have theirs on the same broker.
func (w *world) readyOff() *process {
	w.t.Helper()
	return w.cli("status", "--ready", "off", "--vhost", w.vhost)
}
