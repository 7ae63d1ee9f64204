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
	ownFanout     = hop{kind: amqpside.Fanout, exchange: "$0"}
	ownTopic      = hop{kind: amqpside.Topic, key: "$0"}
	nsbDelayed    = hop{kind: amqpside.Topic, like: whole(`nsb\.(v2\.)?delay-delivery`), key: "#.$0"}
)

// All is the table of frameworks. A queue that fits two of them belongs to the first.
var All = []*Framework{
	{
		Name: "Celery", ID: "celery", Replies: ByReplyTo,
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
		exchanges: whole(`nsb\.(v2\.)?delay-delivery`),
		shared: []shape{
			{name: whole(`nsb\.(v2\.)?delay-level-\d\d|Particular\.(ServiceControl|Monitoring).*`), telling: true},
			{name: anyName, route: []hop{ownFanout, nsbDelayed}, telling: true},               // the conventional topology
			{name: anyName, route: []hop{nsbDelayed}, telling: true, byDefaultExchange: true}, // the direct one
			{name: whole(`error|audit`)},
		},
	},
	{
		Name: "MassTransit", ID: "masstransit", Replies: InBody,
		exchanges: whole(`MassTransit(\.[\w.]+)?:.+`),
		perProcess: []ownQueue{
			{whole(`(.+_.+_|bus-.+-)` + newID + `(_error|_skipped)?`), endsUnused},
		},
		shared: []shape{
			{name: anyName, route: []hop{ownFanout, {kind: amqpside.Fanout, like: whole(`[A-Z][\w.]*:[A-Z].*`)}}, telling: true},
			{name: anyName, route: []hop{ownFanout}},
		},
	},
	{
		Name: "Spring Cloud Stream", ID: "spring-cloud-stream", Replies: NoReplies, Transport: "Solace's binder",
		perProcess: []ownQueue{
			{whole(`.+\.anonymous\.[\w-]{22}(-\d+)?(\.dlq)?`), endsUnused},
		},
		shared: []shape{
			{name: whole(`(.+)\.[^.]+-(\d+)`), route: []hop{{kind: amqpside.Topic, exchange: "$1", key: "$1-$2"}}, telling: true},
			{name: whole(`(.+\..+)\.dlq`), route: []hop{{kind: amqpside.Direct, exchange: "DLX", key: "$1"}}, telling: true},
			{name: whole(`(.+)\.[^.]+`), route: []hop{{kind: amqpside.Topic, exchange: "$1"}}},
		},
	},
	{
		Name: "Rascal", ID: "rascal", Replies: ByReplyTo,
		shared: []shape{
			{name: whole(`.+:.+`), route: []hop{{kind: amqpside.Topic, like: whole(`(.+:)?retry`), key: "$0.#"}}, telling: true},
			{name: whole(`(.+:)?(delay|dead_letters):.+`), route: []hop{{kind: amqpside.Topic, exchange: "$1$2"}}},
		},
	},
}
