package findings

// Kind is what all the findings of one code share. Codes never change.
type Kind struct {
	Code                   string
	Severity               Severity
	When, Consequence, Fix string
}

// Catalog lists every kind.
var Catalog []*Kind

func kind(code string, severity Severity, when, consequence, fix string) *Kind {
	k := &Kind{code, severity, when, consequence, fix}
	Catalog = append(Catalog, k)
	return k
}

const needsBridge = "The twin gets some messages only while they pass through the bridge, so their producers cannot move to the target yet."

// Findings about verdicts.
var (
	differs = kind("differs", Error, "The subscriptions or selector that the config gives a twin, or that are on the target, do not match its queue's bindings.",
		"Once producers publish to the target, the twin gets messages that its queue would not, or misses some.",
		"Correct the subscriptions or the selector, or remove them to take the planned ones.")
	pluginExchange = kind("plugin-exchange", Error, "The queue is fed through a plugin's exchange type, whose routing topicbridge cannot work out.",
		"The tap is never bound to such an exchange, so a mirrored twin misses what comes through it.",
		`Set mode = "drain" on the queue. For a consistent-hash exchange, replace its queues with one partitioned queue.`)
	ambiguousArgument = kind("ambiguous-argument", Error, "A headers binding has a void or nested value, which exports do not keep whole.",
		"The binding may match other messages than its export says, and the twin would miss those.",
		`Bind with plain values, or set mode = "drain". If the argument is void, write null for it in the definitions file.`)
	blankArguments = kind("blank-arguments", Warning, "The export is from RabbitMQ 3.8.2 to 3.8.9, has headers bindings, and no binding in it has arguments.",
		"In those releases, rabbitmqctl export_definitions could leave the arguments out. A binding without them matches everything, so the twin would get too much.",
		`Export again over HTTP, from /api/definitions, or plan from "management". If the bindings really have no arguments, set the file's rabbitmq_version to 3.8.10.`)
	federatedQueue = kind("federated-queue", Error, "A policy federates the queue.",
		"Federation puts messages into the queue through no exchange, so the tap does not see them and a mirrored twin misses them.",
		`Set mode = "drain" on the queue, and keep it so until the upstream queue is out of use and the policy is gone.`)
	shovelledQueue = kind("shovelled-queue", Error, "A shovel's destination is a queue of this name and vhost.",
		"Unless that queue is on another broker, the shovel fills this one by the default exchange, which cannot be tapped, so a mirrored twin misses those messages.",
		`Set mode = "drain" on the queue, and keep it so until the shovel is gone. Or have the shovel publish to an exchange.`)
	unproved = kind("unproved", Error, "It could be neither proved nor disproved that the twin gets the same messages as its queue.",
		"Nothing shows that the subscriptions are right. The bridge still routes each message by RabbitMQ's rules.",
		`Simplify the bindings or the selector. Or set mode = "drain" on the queue, which needs no proof of its routing.`)
	hashBeforeLiteral = kind("hash-before-literal", Info, "A binding has a `#` before a word, as in `#.error`. A subscription can have such a wildcard only at its end.", needsBridge,
		"Set the max_key_words that the finding shows, on each exchange that it names, if their keys are no longer. If all its keys have one form, give the exchange a key template instead, which takes one subscription. Or bind with keys that have no # before a word.")
	headersByBridge = kind("headers-by-bridge", Info, "The queue is bound by headers. Subscriptions match only topics, so the bridge checks the headers.", needsBridge,
		"Set the topic template that the finding shows, which makes the headers topic levels. Or move the condition into the routing key.")
	selectorFallback = kind("selector-fallback", Warning, "No selector (a filter on a message's properties) matches the same messages as the queue's headers bindings.", needsBridge,
		"Set the topic template that the finding shows, which needs no selector. Or move the condition into the routing key.")
	headersUpstream = kind("headers-upstream", Info, "Messages pass through a headers exchange on their way to the exchange that the queue is bound to.", needsBridge,
		"Set the topic templates that the finding shows, or move the condition into the routing key.")
	subscriptionLimit = kind("subscription-limit", Warning, "The queue needs too many subscriptions, or too long a one.", needsBridge,
		"Set the max_subscriptions that the finding shows, or bind with fewer, shorter or simpler keys.")
	alternateOverlap = kind("alternate-overlap", Info, "The queue is fed by an alternate exchange and by other bindings. Subscriptions that exclude what the first exchange routes would also exclude some of what those bindings match.", needsBridge,
		"Give the alternate exchange a queue that has no other binding.")
	behindDelay = kind("behind-delay", Info, "A delayed-message exchange feeds the queue.",
		"The twin gets its messages on time only through RabbitMQ and the bridge. From a producer on the target they would arrive at once.",
		"Keep these producers on RabbitMQ until they can do without x-delay, then bind the queue to a plain exchange instead.")
	behindFederation = kind("behind-federation", Info, "A federated exchange feeds the queue.",
		"The tap sees what federation brings, so the twin gets it, but only while RabbitMQ and the bridge run.",
		"Move the upstream's producers, or link the brokers on the target's side, and then remove the federation policy.")
	brokerEvents = kind("broker-events", Info, "RabbitMQ's own events, log or trace feed the queue.",
		"The twin gets them only while RabbitMQ and the bridge run. Nothing publishes them on the target.",
		`Set mode = "skip" on the queue, and retire its consumer with RabbitMQ.`)
	draining = kind("draining", Info, "The queue is in drain mode.",
		"The twin has no subscriptions. The bridge consumes from the legacy queue and forwards to the twin, so the twin is fed only while the bridge runs.",
		`Set mode = "moved" once nothing arrives by the default exchange or BCC, unless the finding says that its verdict would then be unknown or differs.`)
	selectorDialect = kind("selector-dialect", Warning, "A hand-written selector uses `<>`, `NOT` or `/`.",
		"Brokers disagree on these when a header has another type than the selector expects, and on dividing integers. The verdict follows JMS 1.1, and the target may not.",
		"List what is wanted with =, IN and IS NOT NULL. Or make sure that each header always has one type, and try the selector on the target.")
	DefaultExchangeLikely = kind("default-exchange-likely", Warning, "The queue's framework sends to it by the default exchange, or it is bound to a direct exchange that is named after one of its queues.",
		"Such clients often publish by the default exchange instead, which cannot be tapped. A mirrored twin then misses those messages, and the verdict does not cover them.",
		`Run reconcile while it is mirrored, to see whether any are missed. If so, set mode = "drain" when its consumers move, and have producers send to the twin by name.`)
	defaultExchangeOnly = kind("default-exchange-only", Warning, "The queue has no bindings.",
		"It can only be fed through the default exchange, which cannot be tapped: a mirrored twin stays empty.",
		`Set mode = "drain" when its consumers move, and have producers send to the twin by name.`)
)

// Findings about exchanges, bindings, policies and names.
var (
	policyCapturesTap = kind("policy-captures-tap", Error, "A policy matches the bridge's queues.",
		"The policy would expire, limit or dead-letter the bridge's own queues, so run refuses to start.",
		"Set a policy of higher priority for the bridge's queues.")
	policyTie = kind("policy-tie", Warning, "Several policies match at the top priority.",
		"RabbitMQ picks any one of them, and the plan takes the first by name.",
		"Give the policies different priorities.")
	renamed = kind("renamed", Warning, "A twin or a VPN does not have the name of its queue or vhost.",
		"Clients on the target must use the new name.",
		"Tell the clients' owners, or rename the object on RabbitMQ first.")
	autoDeleteExchange = kind("auto-delete-exchange", Warning, "A tapped exchange is auto-delete.",
		"The tap's bindings keep the exchange alive after its queues have gone, and removing them may delete it.",
		"Declare it without auto-delete, or skip its queues.")
	delayedExchange = kind("delayed-exchange", Warning, "An exchange delays messages.",
		"The bridge sees its messages once they are due. A producer on the target gets no delay: Solace delays by queue, not by message.",
		"Set deliveryDelay on the twins if one delay will do, or keep these producers on RabbitMQ.")
	headersNoConditions = kind("headers-no-conditions", Info, "A headers binding has no conditions.",
		`With x-match "all" it passes every message, and with "any" none. The plan does the same.`,
		"If a filter was meant, add it. Arguments that start with x- count only under all-with-x and any-with-x.")
	danglingBinding = kind("dangling-binding", Warning, "One end of a binding is not declared.",
		"No broker can hold it, so it is left out of the plan.",
		"Declare the missing object in the definitions, or remove the binding.")
	redundantBinding = kind("redundant-binding", Info, "Another binding with the same ends covers this one.",
		"It adds no message, and gets no subscription of its own.",
		"Remove it, or leave it.")
	missingAlternate = kind("missing-alternate", Warning, "An alternate exchange is not declared.",
		"RabbitMQ drops or returns what the exchange cannot route, and so does the plan.",
		"Declare the alternate exchange, or remove the setting.")
	wideTap = kind("wide-tap", Warning, "The config taps keys that no queue is bound for.",
		"While the tap exists, RabbitMQ counts those messages as routed: they skip the alternate exchange, and mandatory ones are not returned.",
		"Remove the tap attribute unless no publisher relies on either.")
	UntappedDrain = kind("untapped-drain", Warning, "Only draining queues are bound for some of an exchange's messages.",
		"The bridge sends what it drains to the twin by name, and to no topic. So a consumer on the target that subscribes to the exchange's topics, such as one that had an exclusive queue on RabbitMQ, misses those messages.",
		"If there is such a consumer, give the exchange the tap attribute that the finding shows, before the cutover.")
	unbindableKey = kind("unbindable-key", Error, "A binding key has more than two `#` that cannot be merged, and RabbitMQ is 4.3 or newer.",
		"RabbitMQ keeps such a binding, but makes no new one. The tap needs a binding with the same key, so run refuses to start unless it has that already.",
		`Bind with at most two # in a key, or set mode = "drain" on the queue.`)
	shovel = kind("shovel", Warning, "The vhost has a shovel.",
		"It is not migrated, and stops with RabbitMQ. The tap sees what it publishes to an exchange, but not what it sends to a queue by name.",
		"Replace it with a VPN bridge on Solace, or move its other end first.")
	federation = kind("federation", Warning, "The vhost has a federation upstream.",
		"It is not migrated. The tap's bindings are propagated upstream like any others, and federated queues bypass the tap.",
		"Replace it with a VPN bridge or Dynamic Message Routing on Solace.")
	versionDifference = kind("version-difference", Info, "The topology behaves differently on other versions of RabbitMQ.",
		"The plan follows the version that the topology names, or the newest if it names none.",
		"Plan again after an upgrade. In a hand-written file, set rabbitmq_version.")
	Skipped = kind("skipped", Info, "The queue is in skip mode.",
		"It has no twin and no verdict.",
		"When its consumer moves, have it make a temporary queue with the subscriptions shown.")
	UnusedConfig = kind("unused-config", Warning, "A block of the config matches nothing.",
		"The block has no effect.",
		"Correct its label, or remove it.")
	NotRead = kind("not-read", Info, "The management API did not show some kind of object.",
		"The plan knows nothing of them, which does not mean that there are none.",
		"Plan from a full definitions export, or as an administrator.")
)

// Findings about queue settings.
var (
	DeadLettering = kind("dead-lettering", Warning, "The queue dead-letters in a way that Solace cannot express.",
		"On Solace a queue has one dead message queue, and no exchange routes its dead letters. Once the queue leaves mirror mode, its twin expires nothing, and what a consumer rejects is kept in a dead message queue: topicbridge.dead, unless it has its own. "+
			"If it has a TTL, it is taken for a queue in which messages wait out a delay: they stay on RabbitMQ and expire there, and are drained only while the twin has consumers.",
		"Dead-letter to one queue, or have the consumer republish what it rejects.")
	DeadLettersDropped = kind("dead-letters-dropped", Warning, "The dead-letter exchange leads to no queue, by the dead-letter routing key if there is one, or else by any key.",
		"RabbitMQ drops these dead letters. The twin puts them in topicbridge.dead or, if it has a TTL, for a day in topicbridge.expired.",
		"Bind a queue to the dead-letter exchange if they matter.")
	DefaultExchangeDeadLetters = kind("default-exchange-dead-letters", Warning, "The queue dead-letters through the default exchange.",
		"The default exchange cannot be tapped, so the twin of the receiving queue misses them while both queues are mirrored.",
		`Dead-letter through a named exchange, or set mode = "drain" on the receiving queue when its consumers move.`)
	RetryLoop = kind("retry-loop", Warning, "Rejected messages are dead-lettered to a wait queue, whose TTL sends them back for another try.",
		"The twin has no such loop, and no delay: what a moved consumer rejects is kept in topicbridge.dead and does not come back, and what it releases comes back at once. "+
			"A cutover leaves the wait queue on RabbitMQ, so that what waits there comes back.",
		`Have moved consumers wait by themselves, and then settle a failed message as "modified" rather than "rejected". Count attempts by its delivery count.`)
	SettingRounded = kind("setting-rounded", Info, "A limit is rounded up to Solace's unit.",
		"The twin keeps messages at least as long as RabbitMQ does.",
		"Nothing, unless the exact value matters.")
	SettingOutOfRange = kind("setting-out-of-range", Warning, "A limit is beyond Solace's range.",
		"The twin goes without the limit, or with the nearest that Solace has.",
		"Choose a value within Solace's range.")
	MaxLength = kind("max-length", Warning, "The queue is limited to a number of messages.",
		"Solace limits a queue by size only, so the twin holds more messages.",
		"Set max-length-bytes as well, or maxMsgSpoolUsage on the twin.")
	Overflow = kind("overflow", Warning, "The queue drops or dead-letters messages when it is full.",
		"A full twin refuses new messages. What the bridge has for it waits on RabbitMQ. But what a producer on the target publishes to one of its topics is refused, for every queue that subscribes to it, until there is room.",
		"Give the queue a TTL, or a quota that it will not reach.")
	QuorumQueue = kind("quorum-queue", Info, "The queue is a quorum queue.",
		"The twin is an ordinary durable queue: on Solace, replication belongs to the broker.",
		"Run the target as a high-availability group.")
	StreamQueue = kind("stream", Warning, "The queue is a stream.",
		"The twin is a queue: each message goes to one consumer, once, and there are no offsets.",
		"Give each reader a queue of its own, and use message replay to read again.")
	QueueLifetime = kind("queue-lifetime", Warning, "The queue is auto-delete, exclusive or transient, or it expires.",
		"The twin is durable, and goes on filling when RabbitMQ would have deleted the queue.",
		`Set mode = "skip" and have the consumer make a temporary queue, or delete the twin yourself.`)
	StorageSetting = kind("storage-setting", Info, "The queue has a setting such as `queue-mode` or `ha-mode`.",
		"It tunes RabbitMQ's storage or clustering, and has no counterpart on a twin.",
		"Nothing.")
	UnmappedSetting = kind("unmapped-setting", Warning, "An argument or policy key is unknown, or its value cannot be read.",
		"The twin goes without it.",
		"Check whether the applications rely on it.")
)

// Findings about users.
var (
	AccessNarrowed = kind("access-narrowed", Warning, "A permission has no equal on Solace.",
		"The user's client username on the target gets fewer rights than the user has on RabbitMQ.",
		"Grant the rest on the target by hand, if it is needed.")
	AccessWidened = kind("access-widened", Warning, "Users have rights to an exchange whose topic template starts with a word of the key or a header, and not with fixed text.",
		"An ACL can only match such topics with a wildcard, so these users may also use other applications' topics of the same shape.",
		"Start the template with a fixed level, or set a root in the naming block.")
	OwnerNotPlanned = kind("owner-not-planned", Warning, "Several vhosts share a Message VPN, so each planned client username starts with its vhost's root. A twin's owner is none of them.",
		"Only a client username that was made by hand under that name can consume from the twin.",
		"Set owner to the username that the plan gives the queue's consumer.")
	UserNotMapped = kind("user-not-mapped", Info, "A user's name is the bridge's own login, `default`, or illegal on Solace.",
		"No client username is planned for it.",
		"Set it up on the target by hand.")
)

// Findings about delay queues.
var (
	DelayQueues = kind("delay-queues", Warning, "Applications delay messages by leaving them in queues until they expire.",
		"This needs RabbitMQ until it is replaced: the twins do not pass messages on as these queues do, so a producer on the target would lose the delay or the message. "+
			"A cutover leaves the delay queues bound and their messages waiting on RabbitMQ, and moves everything else.",
		`Keep these producers on RabbitMQ until they delay in another way, then give the delay queues delays = "replaced". `+
			`They need no twins, so they can have mode = "skip". If one has consumers after all, give it delays = "no".`)
	MayDelay = kind("may-delay", Info, "A queue with a TTL dead-letters to one queue, and the topology does not show whether it has consumers.",
		"It is planned as a work queue whose twin expires messages into the other's. Draining it starts each message's TTL again, so one that only waits there would be late.",
		`If it only delays messages, give it delays = "yes" before it is drained. Otherwise nothing, or delays = "no".`)
)
