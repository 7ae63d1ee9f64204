package audit

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/check/peers"
	"github.com/topicbridge/topicbridge/internal/retry"
)

const (
	// The connections are listed every listPause, or less often if that takes the broker long.
	listPause   = 2 * time.Second
	listRestFor = 10
	// statisticsPatience is how long a connection may take to be described. Mostly it is up to five seconds.
	statisticsPatience = 15 * time.Second
	// maxNameBytes bounds what a client says of itself.
	maxNameBytes = 200
)

// listing is one reading of the broker's connections. It does not change.
type listing struct {
	peers map[peers.ID]management.Peer
	// problem says why some connections cannot be described.
	problem string
	// blind is set if none can be.
	blind bool
}

// describe tells what a connection is, and whether it is one of topicbridge's.
func (l *listing) describe(c peers.ID) (client traffic.Client, ours bool) {
	p := l.peers[c]
	client = traffic.Client{User: c.User, Name: shorten(p.Name), Library: shorten(p.Library()), Described: p.Described}
	return client, peers.ClaimsToBeOurs(p)
}

func shorten(name string) string {
	return strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], "")
}

// directory lists the broker's connections.
type directory struct {
	api    *management.Client // nil if there is none
	latest *listing
}

func openDirectory(ctx context.Context, options *management.Options) *directory {
	d := &directory{latest: new(listing)}
	if options == nil {
		d.latest.blind, d.latest.problem = true, `the config's source has no "management"`
		return d
	}
	d.api = management.New(*options)
	switch sight, err := d.api.Sight(ctx); {
	case err != nil:
		d.latest.problem = err.Error()
	case !sight.Statistics:
		d.latest.blind, d.latest.problem = true, "RabbitMQ's statistics are disabled"
	case !sight.Monitors:
		d.latest.problem = "the management user needs the monitoring tag to see other users' connections"
	}
	d.refresh(ctx)
	return d
}

func (d *directory) close() {
	if d.api != nil {
		d.api.Close()
	}
}

// follow keeps the vhosts' clients up to date until ctx ends.
func (d *directory) follow(ctx context.Context, vhosts []*clients) {
	for pause := listPause; retry.Sleep(ctx, pause); {
		began := time.Now()
		d.tell(ctx, vhosts)
		pause = max(listPause, listRestFor*time.Since(began))
	}
}

// finish gives the statistics time to describe the connections that are still open.
func (d *directory) finish(ctx context.Context, vhosts []*clients) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), statisticsPatience)
	defer cancel()
	for {
		d.tell(ctx, vhosts)
		if !slices.ContainsFunc(vhosts, (*clients).expectsNews) || !retry.Sleep(ctx, listPause/4) {
			return
		}
	}
}

func (d *directory) tell(ctx context.Context, vhosts []*clients) {
	d.refresh(ctx)
	for _, c := range vhosts {
		c.update(d.latest, time.Now())
	}
}

func (d *directory) refresh(ctx context.Context) {
	if d.latest.blind {
		return
	}
	all, err := d.api.Peers(ctx)
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		d.latest = &listing{peers: d.latest.peers, problem: err.Error()}
		return
	}
	d.latest = &listing{peers: peers.Index(all), problem: d.latest.problem}
}
