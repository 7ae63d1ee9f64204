//go:build e2e

package chaos

import (
	"context"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

const (
	overflowPrefix = "topicbridge.overflow."
	// envelopeType tells a waiting copy from a marker.
	envelopeType = "topicbridge.parked"
)

// waitingQueues returns those whose twins have an overflow queue.
func (w *world) waitingQueues() (queues []string, err error) {
	for _, queue := range script.Queues {
		_, exists, err := w.legacy.inspect(overflowPrefix + queue)
		if err != nil {
			return nil, err
		}
		if exists {
			queues = append(queues, queue)
		}
	}
	return queues, nil
}

func (w *world) awaitNoneWaiting(ctx context.Context) error {
	return await(ctx, "the overflow queues to go", func() (bool, error) {
		waiting, err := w.waitingQueues()
		return len(waiting) == 0, err
	})
}

// anyCopyWaits looks at the head of each overflow queue. No bridge may be running.
func (w *world) anyCopyWaits() (bool, error) {
	waiting, err := w.waitingQueues()
	if err != nil {
		return false, err
	}
	for _, queue := range waiting {
		head, err := w.legacy.peek(overflowPrefix + queue)
		if err != nil || head.Type == envelopeType {
			return err == nil, err
		}
	}
	return false, nil
}

// checkStatusShowsWaiting asks for the reports, and holds status to the overflow queues that are there before and after.
func (w *world) checkStatusShowsWaiting(ctx context.Context) error {
	before, err := w.waitingQueues()
	if err != nil {
		return err
	}
	if err := w.askForReports(ctx); err != nil {
		return err
	}
	after, err := w.waitingQueues()
	for _, queue := range after {
		if slices.Contains(before, queue) && !slices.Contains(w.reports.waiting, queue) {
			return fmt.Errorf("status does not show that copies wait for the twin of %s", queue)
		}
	}
	return err
}
