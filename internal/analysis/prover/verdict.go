package prover

import (
	"fmt"
)

// Verdict is the answer for one queue. The zero value is none, and never passes.
type Verdict string

// The verdicts.
const (
	Exact   Verdict = "exact"   // the twin gets the same messages by itself
	Bridged Verdict = "bridged" // it does with the bridge's help
	Differs Verdict = "differs" // it gets others, or less than the planner's would
	Unknown Verdict = "unknown" // there is no telling
)

// Equivalent reports whether the twin gets the same messages, with the bridge's help or without.
func (v Verdict) Equivalent() bool { return v == Exact || v == Bridged }

// Cause classifies an Unknown verdict, or what ties a Bridged queue to RabbitMQ.
type Cause uint8

// The causes of Unknown, and from DelayedExchange on those of Bridged.
const (
	PluginExchange Cause = iota + 1
	AmbiguousArgument
	OutOfBudget
	Undecidable
	BlankArguments
	FederatedQueue
	ShovelledQueue

	DelayedExchange
	FederatedExchange
	BrokersExchange
	StrayDeadLetters
)

// Result is the judgement of one queue. A skipped queue has the zero Result.
type Result struct {
	Verdict Verdict
	// Witness backs Bridged and Differs.
	Witness *Witness
	// Cause and Reason explain Unknown, and Bridged where no subscription could make it Exact.
	Cause  Cause
	Reason string
	// RoutesAlike is set if nothing but Cause keeps a Bridged queue from being Exact.
	RoutesAlike bool
}

func unknown(cause Cause, format string, args ...any) Result {
	return Result{Verdict: Unknown, Cause: cause, Reason: fmt.Sprintf(format, args...)}
}
