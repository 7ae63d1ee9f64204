package frameworks

import "github.com/topicbridge/topicbridge/amqpside"

// Parts of the names that frameworks make up.
const (
	uuid     = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`
	nameUUID = `[0-9a-f]{8}-[0-9a-f]{4}-[35][0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}` // version 3 or 5
	osloID   = `(?:[0-9a-f]{32}|[^:]+:[^:]+:\d+)`                                 // random, or host:process:counter
	newID    = `[ybndrfg8ejkmcpqxot1uwisza345h769]{26}`                           // z-base-32
)

var (
	anyName       = whole(`.+`)
	celeryControl = whole(`celeryev|(reply\.)?celery\.pidbox`)
	nsbDelivery   = whole(`nsb\.(v2\.)?delay-delivery`)
	ownFanout     = hop{kind: amqpside.Fanout, exchange: "$0"}
	ownTopic      = hop{kind: amqpside.Topic, key: "$0"}
	nsbDelayed    = hop{kind: amqpside.Topic, like: nsbDelivery, key: "#.$0"}
)

// All is the table of frameworks. A queue that fits two of them belongs to the first.
var All = []*Framework{
	{
		Name: "Celery", ID: "celery", Replies: ByReplyTo,
		Caveat:    "Its producers can stay on RabbitMQ. Its events and remote control do not reach a worker on the target.",
		Advice:    `Serve each task queue with a consumer of your own that reads Celery's messages, and set mode = "drain" on it for as long as Celery sends there. Or skip the queues, and give Celery another broker.`,
		exchanges: celeryControl, broadcasts: celeryControl,
		perProcess: []ownQueue{
			{whole(`celeryev\.` + uuid), endsUnused},
			{whole(`.+\.celery\.pidbox`), endsUnused}, // a worker's, and those for the workers' answers
			{whole(`bcast\.` + uuid), endsWithConsumer},
			{whole(nameUUID), endsWithConsumer}, // rpc:// results
		},
		shared: []shape{
			{name: anyName, route: []hop{{kind: amqpside.Direct, like: whole(`celery|C\.dq2`)}}, telling: true, byDefaultExchange: true},
			{name: anyName, route: []hop{{kind: amqpside.Direct, exchange: "$0", key: "$0"}}, byDefaultExchange: true},
			{name: anyName, route: []hop{{kind: amqpside.Topic, like: whole(`celery|celery_delayed_(\d+|delivery)`)}}, telling: true},
		},
	},
	{
		Name: "oslo.messaging", ID: "oslo-messaging", Replies: InBody,
		Caveat:     "A server on the target would also miss fanout casts, which go to per-process queues.",
		Advice:     `Keep its RPC on RabbitMQ, with mode = "skip" on those queues. Notifications need no reply, so a consumer of your own can read them on the target.`,
		broadcasts: whole(`.+_fanout`),
		perProcess: []ownQueue{
			{whole(`reply_` + osloID), endsUnused},
			{whole(`.+_fanout_` + osloID), endsUnused},
		},
		shared: []shape{
			{name: whole(`([^.]+)(\..+)?`), route: []hop{ownTopic}, besideFanout: "${1}_fanout", telling: true},
			{name: whole(`.+_fanout`), route: []hop{ownFanout}, besideFanout: "$0"}, // a stream that all processes read
			{name: whole(`(\w+_)?notifications\.(audit|debug|info|warn|error|critical|sample)`), route: []hop{ownTopic}},
		},
	},
	{
		Name: "NServiceBus", ID: "nservicebus", Replies: ToEndpoint,
		Caveat:      "Its delayed retries and saga timeouts wait in queues on RabbitMQ, and end with it.",
		Advice:      `Port one endpoint at a time to a Solace client, with retries and timeouts of its own, and cut its queue over then. Keep RabbitMQ until the last is ported and no delayed message waits.`,
		DelayLevels: []string{"nsb.v2.delay-level-", "nsb.delay-level-"},
		exchanges:   nsbDelivery,
		shared: []shape{
			{name: whole(`nsb\.(v2\.)?delay-level-\d\d|Particular\.(ServiceControl|Monitoring).*`), telling: true},
			{name: anyName, route: []hop{ownFanout, nsbDelayed}, telling: true},               // the conventional topology
			{name: anyName, route: []hop{nsbDelayed}, telling: true, byDefaultExchange: true}, // what NServiceBus calls its direct topology
			{name: whole(`error|audit`)},
		},
	},
	{
		Name: "MassTransit", ID: "masstransit", Replies: InBody,
		Caveat:    "The library itself fills the _error and _skipped queues, so a ported consumer must handle its own failures.",
		Advice:    `Port one consumer at a time to a Solace client that reads MassTransit's JSON envelope, and cut its queue over then. Port request clients together with the consumers that answer them.`,
		exchanges: whole(`MassTransit(\.[\w.]+)?:.+`),
		perProcess: []ownQueue{
			{whole(`(.+_(bus|endpoint|response)_|bus-.+-)` + newID + `(_error|_skipped)?`), endsUnused}, // words fit the ID too
		},
		shared: []shape{
			{name: anyName, route: []hop{ownFanout, {kind: amqpside.Fanout, like: whole(`[A-Z][\w.]*:[A-Z].*`)}}, telling: true},
			{name: anyName, route: []hop{ownFanout}},
		},
	},
	{
		Name: "Spring Cloud Stream", ID: "spring-cloud-stream", Replies: NoReplies, Transport: "Solace's binder",
		Caveat: "By default that makes queues and subscriptions under names of its own, and would not read the twins.",
		Advice: `Point each consumer's queueNameExpression at its twin, and set provisionDurableQueue and addDestinationAsSubscriptionToQueue to false. Have producers send to the topics that the plan shows.`,
		perProcess: []ownQueue{
			{whole(`.+\.anonymous\.[\w-]{22}(-\d+)?(\.dlq)?`), endsWithConsumer},
		},
		shared: []shape{
			{name: whole(`(.+)\.[^.]+-(\d+)`), route: []hop{{kind: amqpside.Topic, exchange: "$1", key: "$1-$2"}}, telling: true},
			{name: whole(`(.+\..+)\.dlq`), route: []hop{{kind: amqpside.Direct, exchange: "DLX", key: "$1"}}, telling: true},
			{name: whole(`(.+)\.[^.]+`), route: []hop{{kind: amqpside.Topic, exchange: "$1"}}},
		},
	},
	{
		Name: "Rascal", ID: "rascal", Replies: ByReplyTo,
		Caveat: "Its recovery strategies retry through RabbitMQ's exchanges and delay queues, which a ported consumer does not have.",
		Advice: `Port one subscriber at a time to a Solace client, with retries of its own, and cut its queue over then. Publishers can stay on RabbitMQ.`,
		shared: []shape{
			{name: whole(`.+:.+`), route: []hop{{kind: amqpside.Topic, like: whole(`(.+:)?retry`), key: "$0.#"}}, telling: true},
			{name: whole(`(.+:)?(delay|dead_letters):.+`), route: []hop{{kind: amqpside.Topic, exchange: "$1$2"}}},
		},
	},
}
