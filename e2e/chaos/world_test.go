//go:build e2e

package chaos

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/e2e/chaos/checker"
	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

// prefetch is small, so that the bound on a crash's duplicates is well below a run's traffic.
const prefetch = 8

// world is one seed's vhost and targets, with everyone who uses them. Its
// methods are the actions, which one goroutine plays while traffic flows.
type world struct {
	// ctx is the run's.
	ctx    context.Context
	binary binary
	estate script.Estate

	legacy   *legacy
	target   *target
	foreign  *target
	configs  *configs
	commands *commands
	traffic  *traffic
	recorder *checker.Recorder
	diary    *diary

	// bridges are those that run, oldest first.
	bridges []*bridge
	// mirroredSince holds the queues whose twins are owed copies, and from when.
	mirroredSince map[string]time.Time
	// renames is set if the script renames twins.
	renames bool
	// twins holds the names that the consumers on the target were told when their queues were cut over.
	twins map[string]string
	// oddHeaders is set once a legacy queue may hold what amqp091-go cannot read.
	oddHeaders bool
	reports    reports
	closers    []func()
	// activeSince is when the active bridge began, and behindSince the end of the last one that had caught up.
	activeSince, behindSince time.Time
}

// open makes the brokers ready, and starts a bridge and the traffic. The caller must close the world in any case.
func (w *world) open(ctx context.Context, seed uint64, dir string) (err error) {
	// A crash repeats what was in flight on the tap, the drain and the return path, and from an overflow queue.
	w.recorder = checker.NewRecorder(w.estate.Bindings, checker.CrashBounds{Always: 3 * prefetch, IfWaiting: prefetch})
	w.mirroredSince, w.twins = map[string]time.Time{}, map[string]string{}

	vhost := fmt.Sprintf("chaos-%d-%s", seed, rand.Text()[:6])
	if err := w.openLegacy(ctx, vhost); err != nil {
		return err
	}
	user, err := w.bridgeUser(ctx, vhost)
	if err != nil {
		return err
	}
	for _, t := range []**target{&w.target, &w.foreign} {
		*t, err = startTarget(ctx)
		if err != nil {
			return err
		}
		w.onClose((*t).close)
	}
	w.configs = newConfigs(dir, w.estate, w.legacy, user)
	w.commands = &commands{binary: w.binary.path, dir: dir, diary: w.diary}
	w.onClose(w.commands.killAll)

	if err := w.startBridge(ctx, script.Config{Taxonomy: w.estate.Taxonomy}, w.target); err != nil {
		return err
	}
	if err := w.awaitActive(ctx); err != nil {
		return err
	}
	// Again, so that the first backup too has the bridge's own objects.
	if err := w.configs.takeExport(ctx, 0); err != nil {
		return err
	}
	w.traffic, err = startTraffic(ctx, seed, w.estate, w.legacy, w.target, w.recorder)
	if err != nil {
		return err
	}
	w.onClose(w.traffic.stop)
	return nil
}

func (w *world) openLegacy(ctx context.Context, vhost string) (err error) {
	if err := rabbit.CreateVhost(ctx, vhost); err != nil {
		return err
	}
	w.onClose(func() { _ = rabbit.DeleteVhost(context.WithoutCancel(ctx), vhost) }) // Tidying up is no part of the verdict.
	w.legacy, err = dialLegacy(vhost, w.estate)
	if err != nil {
		return err
	}
	w.onClose(w.legacy.close)
	// The client takes no context, so only this ends a call that the broker never answers.
	context.AfterFunc(ctx, w.legacy.close)
	return w.legacy.declareEstate()
}

// bridgeUser returns the administrator, or a user with rights on this vhost alone, and so none on the event exchange.
func (w *world) bridgeUser(ctx context.Context, vhost string) (*url.Userinfo, error) {
	if w.estate.EventExchange {
		address, err := url.Parse(rabbit.URL)
		if err != nil {
			return nil, err
		}
		return address.User, nil
	}
	name, password := vhost, rand.Text()
	user := fmt.Appendf(nil, `{"password":%q,"tags":"management"}`, password)
	if _, err := rabbit.API(ctx, http.MethodPut, "/api/users/"+name, user); err != nil {
		return nil, err
	}
	w.onClose(func() { _, _ = rabbit.API(context.WithoutCancel(ctx), http.MethodDelete, "/api/users/"+name, nil) })
	everything := []byte(`{"configure":".*","write":".*","read":".*"}`)
	_, err := rabbit.API(ctx, http.MethodPut, "/api/permissions/"+vhost+"/"+name, everything)
	return url.UserPassword(name, password), err
}

func (w *world) onClose(f func()) { w.closers = append(w.closers, f) }

func (w *world) close() {
	for _, f := range slices.Backward(w.closers) {
		f()
	}
}
