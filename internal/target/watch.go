package target

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// WatchPrefix starts the name of each watch's scratch queue.
const WatchPrefix = amqpside.ReservedPrefix + "tail."

// IsWatch tells a watch's scratch queue from the endpoints that somebody depends on.
func IsWatch(endpoint string) bool { return strings.HasPrefix(endpoint, WatchPrefix) }

// Watchable is a target whose traffic can be seen without taking any.
type Watchable interface {
	// Watch sees what reaches a queue's twin from its return on. It first removes
	// what watches that were killed have left in the Message VPN.
	Watch(ctx context.Context, vpn string, q *mapper.QueuePlan) (Watch, error)
}

// Watch gets copies of a twin's messages. It loses those that it has no room or
// time for, and never holds up a publisher. One goroutine may receive while another refreshes.
type Watch interface {
	// Receive leaves out what the twin's selector does.
	Receive(ctx context.Context) (Sighting, error)
	// Refresh follows changes to the twin. It fails if the twin has gone.
	Refresh(ctx context.Context) (WatchState, error)
	// Close removes the scratch queue.
	Close() error
}

// Sighting is a copy of a message that reached a twin.
type Sighting struct {
	*topicside.Message
	// To is where the message was sent, if it says.
	To topicside.Destination
}

// WatchState is how a watch stands.
type WatchState struct {
	// Endpoint is the twin as deployed.
	topicside.Endpoint
	// Room is how many bytes the watch can hold.
	Room int64
	// Dropped is the least that the twin has taken in and the watch will never see.
	// It is exact once traffic has paused.
	Dropped int64
}

// CheckHidesNoRefusal comes before a watch. Where the target refuses a topic that nothing subscribes
// to, that keeps the messages of a twin which is deleted, and a scratch queue is a subscriber.
func CheckHidesNoRefusal(ctx context.Context, t Target, vpn string) error {
	admin, err := t.Admin()
	if err != nil {
		return err
	}
	refuses, err := admin.RefusesUnwanted(ctx, vpn)
	if err != nil {
		return fmt.Errorf("cannot read the bridge's client profile, to tell whether watching is safe: %w", err)
	}
	if refuses {
		return errors.New("the bridge's client profile refuses topics that nothing subscribes to, and watching adds a subscriber: " +
			"if the twin or a subscription of it were deleted meanwhile, its messages would be dropped and not refused. Pass --force to watch all the same")
	}
	return nil
}
