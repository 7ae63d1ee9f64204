package script

import (
	"reflect"
	"testing"
)

func TestASeedAlwaysDrawsTheSame(t *testing.T) {
	for seed := range uint64(50) {
		long, short := Draw(seed, 40), Draw(seed, 20)
		long.Actions = long.Actions[:20]
		if !reflect.DeepEqual(long, short) {
			t.Fatalf("seed %d drew\n%v\nand\n%v", seed, long, short)
		}
	}
}

func TestEveryKindOfActionIsDrawnOften(t *testing.T) {
	drawn := map[reflect.Type]int{}
	for seed := range uint64(200) {
		for _, a := range Draw(seed, 20).Actions {
			drawn[reflect.TypeOf(a)]++
		}
	}
	for _, kind := range []Action{
		Declare{}, Bind{}, Unbind{}, Delete{}, Consume{}, Reject{}, Republish{},
		Cutover{}, KilledCutover{}, DisturbedCutover{}, ConcurrentCutovers{}, StaleCutover{},
		Reload{}, Apply{}, Untap{}, Standby{}, ForeignStandby{}, Restore{}, FullTwin{}, Kill{}, Outage{},
		StuckTwin{}, Oversized{}, OddHeader{}, OutgrownByDeadLetter{}, OutgrownByRedelivery{},
	} {
		if count := drawn[reflect.TypeOf(kind)]; count < 50 {
			t.Errorf("%T was drawn %d times", kind, count)
		}
	}
}
