package script

import "fmt"

// Action is one thing that an application or an operator does, or that befalls them.
type Action interface{ fmt.Stringer }

// Declare is an application's start: it declares its queue and all its bindings.
type Declare struct {
	Queue  string
	Routes []Route
}

// Bind adds one binding, declaring the queue if it is gone.
type Bind struct {
	Queue string
	Route Route
}

// Unbind removes one binding.
type Unbind struct {
	Queue string
	Route Route
}

// Delete deletes a queue, once its consumer has had the backlog.
type Delete struct{ Queue string }

// Consume lets every consumer catch up, and compares the mirrored twins with their queues.
type Consume struct{}

// Reject has a consumer reject some messages, which must then come again.
type Reject struct{ Queue string }

// Republish has a consumer publish some messages again, with one more header.
type Republish struct{ Queue string }

// Cutover runs a cutover to its end.
type Cutover struct{ Config Config }

// KilledCutover kills a cutover that has begun so many steps.
type KilledCutover struct {
	Config Config
	Steps  int
}

// DisturbedCutover does something else once a cutover has begun so many steps.
type DisturbedCutover struct {
	Config    Config
	Steps     int
	Meanwhile Action
}

// ConcurrentCutovers starts two together.
type ConcurrentCutovers struct{ First, Second Config }

// StaleCutover leaves one cutover at its prompt while another runs, and then answers it.
type StaleCutover struct{ Waiting, Other Config }

// Reload gives the active bridge a config, by SIGHUP.
type Reload struct{ Config Config }

// Apply runs apply.
type Apply struct {
	Config Config
	Prune  bool
}

// Untap runs untap, unforced. If Prepared, the tap is first emptied and the bridges are stopped.
type Untap struct {
	Config   Config
	Prepared bool
}

// Standby starts a second bridge. It stays, and takes over at once if the active one is killed.
type Standby struct {
	Config     Config
	KillActive bool
}

// ForeignStandby starts a second bridge that has another target.
type ForeignStandby struct{ Config Config }

// Restore imports the backup of RabbitMQ's definitions that was taken with a config's version.
type Restore struct{ Version int }

// FullTwin leaves a twin without room for a while.
type FullTwin struct {
	Queue     string
	Meanwhile Action
}

// StuckTwin leaves a twin without room throughout several actions. The others must go on.
type StuckTwin struct {
	Queue     string
	Meanwhile []Action
}

// Oversized publishes messages that are larger than a twin's whole quota.
type Oversized struct {
	Queue     string
	Meanwhile Action
}

// Shape is a header that RabbitMQ accepts and amqp091-go cannot read.
type Shape string

// The shapes.
const (
	Deep Shape = "nested 33 deep"
	Wide Shape = "with 9,000 entries"
)

// OddHeader publishes messages with such a header, and leaves them to the actions that follow.
type OddHeader struct{ Shape Shape }

// OutgrownByDeadLetter publishes messages whose headers fit a frame until they are dead-lettered.
type OutgrownByDeadLetter struct{}

// OutgrownByRedelivery publishes messages whose headers fit a frame until they are
// redelivered, and kills the bridge that holds them.
type OutgrownByRedelivery struct{ Kill Kill }

// Kill kills the active bridge. If there is no standby, a new one starts with the config.
type Kill struct{ Config Config }

// Outage ends every bridge, does something, and starts a new one with the config.
type Outage struct {
	Killed    bool
	Meanwhile Action
	Config    Config
}

func (a Declare) String() string   { return fmt.Sprintf("declare %s %v", a.Queue, a.Routes) }
func (a Bind) String() string      { return fmt.Sprintf("bind %s %s", a.Queue, a.Route) }
func (a Unbind) String() string    { return fmt.Sprintf("unbind %s %s", a.Queue, a.Route) }
func (a Delete) String() string    { return "delete " + a.Queue }
func (Consume) String() string     { return "consume" }
func (a Reject) String() string    { return "reject from " + a.Queue }
func (a Republish) String() string { return "republish from " + a.Queue }
func (a Cutover) String() string   { return fmt.Sprintf("cutover %s", a.Config) }
func (a Reload) String() string    { return fmt.Sprintf("SIGHUP %s", a.Config) }
func (a Restore) String() string   { return fmt.Sprintf("restore the backup of v%d", a.Version) }

func (a KilledCutover) String() string {
	return fmt.Sprintf("cutover %s, killed in step %d", a.Config, a.Steps)
}

func (a DisturbedCutover) String() string {
	return fmt.Sprintf("cutover %s, and in step %d: %s", a.Config, a.Steps, a.Meanwhile)
}

func (a ConcurrentCutovers) String() string {
	return fmt.Sprintf("cutover %s and cutover %s at once", a.First, a.Second)
}

func (a StaleCutover) String() string {
	return fmt.Sprintf("cutover %s, answered after cutover %s", a.Waiting, a.Other)
}

func (a Apply) String() string {
	if a.Prune {
		return fmt.Sprintf("apply --prune %s", a.Config)
	}
	return fmt.Sprintf("apply %s", a.Config)
}

func (a Untap) String() string {
	if a.Prepared {
		return fmt.Sprintf("stop the bridges and untap %s", a.Config)
	}
	return fmt.Sprintf("untap %s", a.Config)
}

func (a Standby) String() string {
	if a.KillActive {
		return fmt.Sprintf("start a standby %s and kill the active bridge", a.Config)
	}
	return fmt.Sprintf("start a standby %s", a.Config)
}

func (a ForeignStandby) String() string {
	return fmt.Sprintf("start a standby with another target %s", a.Config)
}

func (a FullTwin) String() string {
	return fmt.Sprintf("fill the twin of %s, and meanwhile: %s", a.Queue, a.Meanwhile)
}

func (a StuckTwin) String() string {
	return fmt.Sprintf("keep the twin of %s full throughout %q", a.Queue, a.Meanwhile)
}

func (a Oversized) String() string {
	return fmt.Sprintf("publish what the twin of %s can never fit, and meanwhile: %s", a.Queue, a.Meanwhile)
}

func (a OddHeader) String() string { return fmt.Sprintf("publish a header %s", a.Shape) }

func (OutgrownByDeadLetter) String() string { return "dead-letter a header that fills a frame" }

func (a OutgrownByRedelivery) String() string {
	return fmt.Sprintf("publish a header that fills a frame; %s", a.Kill)
}

func (a Kill) String() string {
	return fmt.Sprintf("kill the active bridge; without a standby, start %s", a.Config)
}

func (a Outage) String() string {
	verb := "stop"
	if a.Killed {
		verb = "kill"
	}
	return fmt.Sprintf("%s every bridge; %s; start %s", verb, a.Meanwhile, a.Config)
}
