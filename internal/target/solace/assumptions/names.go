package assumptions

import (
	"regexp"
	"strings"

	"github.com/topicbridge/topicbridge/internal/random"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

const (
	// endpointRoot starts the names of scratch endpoints.
	endpointRoot = "topicbridge-doctor"
	// topicRoot starts scratch topics. A first level of "*" or ">" does not match a "$".
	topicRoot = "$" + endpointRoot
	// queueTopicRoot starts the topics of sends by name. No wildcard matches its first level.
	queueTopicRoot = topicside.QueueTopicPrefix + endpointRoot
	// replyTopicRoot starts the topics that stand for the addresses of callers.
	replyTopicRoot = "#P2P/" + endpointRoot
	// loginPrefix starts the names of usernames and profiles, which have 32 characters at most.
	loginPrefix = "tb-doctor-"
)

// runID keeps one run's names apart from another's.
type runID string

func newRunID() runID { return runID(random.Token()) }

// scratchName is strict, since what it matches may be deleted.
var scratchName = regexp.MustCompile(`^(?:` + endpointRoot + `/([a-z2-7]{12})/[a-z0-9-]+/[a-z0-9-]+|` + loginPrefix + `([a-z2-7]{12})-[a-z]+)$`)

// runOf returns the run that made an object, or "" for one that is not scratch.
func runOf(name string) runID {
	match := scratchName.FindStringSubmatch(name)
	if match == nil {
		return ""
	}
	return runID(match[1] + match[2])
}

// corner is the part of a run's names that one trial uses.
type corner struct {
	run   runID
	trial string
}

func (c corner) name(short string) string {
	return strings.Join([]string{endpointRoot, string(c.run), c.trial, short}, "/")
}

func (c corner) loginName(short string) string { return loginPrefix + string(c.run) + "-" + short }

func (c corner) topic(short string) topicside.Destination {
	return topicside.Destination{Name: "$" + c.name(short)}
}

func (c corner) queue(short string) topicside.Destination {
	return topicside.Destination{Name: c.name(short), Queue: true}
}

// subscription keeps a leading "!" in front.
func (c corner) subscription(short string) string {
	if topic, isException := strings.CutPrefix(short, "!"); isException {
		return "!" + c.topic(topic).Name
	}
	return c.topic(short).Name
}

// vpnName names a Message VPN, and gives the paths in it.
type vpnName string

func (v vpnName) in(api semp.Path) semp.Path { return target.InVPN(api, string(v)) }

// path is that of an object or, without a name, of all of its kind.
func (v vpnName) path(api semp.Path, kind *target.Kind, name ...string) semp.Path {
	return kind.Path(api, string(v), name...)
}
