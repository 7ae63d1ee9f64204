package main

import "context"

const (
	kib = 1024
	mib = 1024 * kib
)

// measurer runs a case in its lab.
type measurer func(*lab, context.Context) ([]row, error)

type benchCase struct {
	name    string
	measure measurer
}

var cases = []benchCase{
	{"rabbitmq", (*lab).intoRabbitMQ},
	{"sandbox", intoSandbox(load{messages: 50_000, size: kib})},
	{"sandbox-100b", intoSandbox(load{messages: 60_000, size: 100})},
	{"sandbox-64k", intoSandbox(load{messages: 3000, size: 64 * kib})},
	{"fanout", (*lab).fanOut},
	{"management", (*lab).withManagement},
	{"bindings", (*lab).manyBindings},
	{"return", againstForward((*lab).returnToSkipped, (*lab).returnToMirrored)},
	{"rollback", againstForward((*lab).rollback)},
	{"replay", againstForward((*lab).replay)},
	{"drain", againstForward((*lab).drain)},
	{"memory", (*lab).longBacklogMemory},
	{"memory-large", largeMessageMemory(largeMessages)},
	{"memory-mixed", largeMessageMemory(smallMessages, largeMessages)},
	{"latency", (*lab).addedLatency},
	{"round-trip", (*lab).roundTrips},
	{"tap", (*lab).tapCost},
}

func caseNames() []string {
	var names []string
	for _, c := range cases {
		names = append(names, c.name)
	}
	return names
}
