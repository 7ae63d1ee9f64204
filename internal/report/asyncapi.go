package report

import (
	"crypto/sha256"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// unknownPayload names the schema of every message. Event Portal's importer
// takes the names of events and schemas from references to components.
const unknownPayload = "unknown-payload"

// WriteAsyncAPI writes the planned topics and the twins that subscribe to them, for an event catalogue.
func (r *Report) WriteAsyncAPI(w io.Writer) error {
	document := &apiDocument{
		AsyncAPI: asyncAPIVersion,
		Info: apiInfo{
			Title:   "Topics planned by topicbridge",
			Version: "1.0.0",
			Description: "Each channel is the topics of a RabbitMQ exchange, with the queues that subscribe to them. " +
				"A queue whose `x-verdict` is not `exact` may not get from its subscriptions what it gets on RabbitMQ. " +
				"Every verdict rests on `x-assumptions`.",
			Assumptions: r.Assumptions,
		},
		Servers:            map[string]apiServer{},
		DefaultContentType: "application/octet-stream",
		Channels:           map[string]*apiChannel{},
		Components: apiComponents{
			Messages: map[string]apiMessage{},
			Schemas:  map[string]apiDescribed{unknownPayload: {"Any body: RabbitMQ's definitions do not say what messages hold."}},
		},
	}
	for _, v := range r.Vhosts {
		document.addVhost(v)
	}
	return term.WriteJSON(w, document)
}

func (d *apiDocument) addVhost(v Vhost) {
	d.Servers[serverID(v.Name)] = newServer(v)
	var channels channelIndex
	for _, x := range v.Exchanges {
		if planned := v.plan.Exchange(x.Name); hasChannel(v.plan, planned) {
			channels.add(planned, d.addExchange(v.Name, planned))
		}
	}
	exclusive := exclusiveQueues(v.resources)
	for _, q := range v.Queues {
		if q.Mode != mapper.Skip {
			d.addTwin(apiTwin{q, v.Name, exclusive[q.Endpoint]}, &channels)
		}
	}
}

// newServer leaves the address open, since a config's URLs may hold passwords.
func newServer(v Vhost) apiServer {
	return apiServer{
		URL:         "{broker}",
		Protocol:    "solace",
		Description: "Takes the place of RabbitMQ's vhost " + literal(v.Name) + ".",
		Variables:   map[string]apiDescribed{"broker": {"The broker's host and port."}},
		Bindings:    apiBindings[solaceServerBinding]{solaceServerBinding{solaceBindingVersion, v.VPN}},
	}
}

// hasChannel reports whether the exchange has topics for its producers to move to.
func hasChannel(p *mapper.VhostPlan, x *mapper.ExchangePlan) bool {
	source, _ := p.Source.Exchange(x.Name)
	return source.Modelled() && p.Router.IsEntry(x.Name) && x.HasTopics() && topicside.Fits(x.Topic)
}

func exclusiveQueues(vpn *target.Resource) map[string]bool {
	exclusive := map[string]bool{}
	for _, r := range vpn.Children {
		if r.Kind == target.Queue && r.Attributes["accessType"] == "exclusive" {
			exclusive[r.Name()] = true
		}
	}
	return exclusive
}

// addExchange gives the exchange a channel. A document has each name once, so
// exchanges that have the same topics in different VPNs share theirs.
func (d *apiDocument) addExchange(vhost string, x *mapper.ExchangePlan) *apiChannel {
	levels := channelLevels(x.Layout)
	name := channelName(levels)
	channel := d.Channels[name]
	if channel == nil {
		channel = d.newChannel(messageName(vhost, x.Name), levels)
		d.Channels[name] = channel
	}
	if !slices.Contains(channel.Servers, serverID(vhost)) {
		channel.Servers = append(channel.Servers, serverID(vhost))
	}
	channel.Exchanges = append(channel.Exchanges, apiExchange{vhost, x.Name, x.Layout.String(), x.KeyTemplate})
	channel.Description = addSentence(channel.Description, describeTopics(vhost, x))
	for _, level := range levels {
		if level.parameter != "" {
			channel.addParameter(level)
		}
	}
	return channel
}

func (d *apiDocument) newChannel(id string, levels []channelLevel) *apiChannel {
	d.Components.Messages[id] = apiMessage{id, apiReference{"#/components/schemas/" + unknownPayload}}
	message := apiReference{"#/components/messages/" + id}
	return &apiChannel{
		Parameters: map[string]*apiParameter{},
		Produce:    apiOperation{ID: "produce-" + id, Message: message},
		Consume:    apiOperation{ID: "consume-" + id, Message: message},
		levels:     levels,
	}
}

// addTwin lists the twin in each channel that it subscribes to, with the subscriptions that bear on it.
func (d *apiDocument) addTwin(twin apiTwin, channels *channelIndex) {
	bearing := map[*apiChannel][]string{}
	for _, text := range twin.Subscriptions {
		for _, channel := range channels.overlapping(topicside.ParseSubscription(text)) {
			bearing[channel] = append(bearing[channel], text)
		}
	}
	listed := map[string]bool{}
	for channel, subscriptions := range bearing {
		// To the binding, a queue with no subscription of its own has the whole channel.
		if !slices.ContainsFunc(subscriptions, attracts) {
			continue
		}
		channel.addDestination(twin.destination(subscriptions))
		for _, text := range subscriptions {
			channel.addExamples(topicside.ParseSubscription(text))
			listed[text] = true
		}
	}
	if len(listed) == 0 || slices.ContainsFunc(twin.Subscriptions, func(text string) bool { return !listed[text] }) {
		d.OtherTwins = append(d.OtherTwins, twin.destination(twin.Subscriptions))
	}
}

func attracts(subscription string) bool { return !topicside.ParseSubscription(subscription).Exception }

type apiTwin struct {
	Queue
	vhost     string
	exclusive bool
}

func (t apiTwin) destination(subscriptions []string) apiDestination {
	d := apiDestination{Vhost: t.vhost, LegacyQueue: t.Name, Verdict: string(t.Verdict)}
	if t.SelectorBy != mapper.ByBridge {
		d.Selector = t.Selector
	}
	if t.SelectorBy == mapper.ByEndpoint {
		d.Type, d.TopicEndpoint, d.Subscriptions = "topic", t.Endpoint, subscriptions
		return d
	}
	d.Type, d.Queue = "queue", apiQueue{t.Endpoint, "nonexclusive", subscriptions}
	if t.exclusive {
		d.Queue.AccessType = "exclusive"
	}
	return d
}

var notInID = regexp.MustCompile(`[^\w-]+`)

// identifier makes a name legal as a key. It depends on nothing else, since a
// catalogue takes an object under another name for a new one.
func identifier(name string) string {
	legal := notInID.ReplaceAllString(name, "_")
	if legal == name {
		return name
	}
	return fmt.Sprintf("%s-%.4x", legal, sha256.Sum256([]byte(name)))
}

func serverID(vhost string) string {
	if vhost == "/" {
		return "default"
	}
	return "vhost-" + identifier(vhost)
}

// messageName keeps the dots that exchanges' names so often have.
func messageName(vhost, exchange string) string {
	return serverID(vhost) + "." + strings.Join(mapped(strings.Split(exchange, "."), identifier), ".")
}
