package relay_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/topicbridge/topicbridge/internal/relay"
)

func TestADeliveryIsAcknowledgedOnlyAfterEveryCopy(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.started()
		r.deliver("a:x,y", "b")
		r.expect("send ax", "send ay", "send b")
		r.settle(nil, "ax", "b")
		r.expect()
		r.settle(nil, "ay")
		r.expect("ack a:x,y", "ack b")
	})
}

func TestNoMoreThanTheWindowIsInFlight(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.started()
		r.deliver("a", "b", "c", "d", "e", "f")
		r.expect("send a", "send b", "send c", "send d")
		r.settle(nil, "a")
		r.expectOnly("send", "e")
	})
}

func TestARefusedCopyIsRetriedAndNoOther(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.started()
		r.deliver("a:x,y", "b")
		r.settle(nil, "ax", "b")
		r.settle(transient, "ay")
		r.expect("send ax", "send ay", "send b", "hold full")
		r.script("ay", transient, nil)
		r.pause()
		r.expect("reroute a:x,y", "send ay", "hold full", "reroute a:x,y", "send ay", "recovered", "ack a:x,y", "ack b")
	})
}

func TestALostSinkIsDialledAndPreparedAgain(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.started()
		r.deliver("a", "b")
		r.script("dial", errLost)
		r.settle(errLost, "a", "b")
		r.expect("send a", "send b", "hang up", "hold lost")
		r.pause()
		r.expect("dial", "hold lost", "dial", "prepare", "reroute a", "send a") // one at a time, at first
		r.settle(nil, "a")
		r.expectOnly("send", "b")
		r.expectOnly("ack", "a")
	})
}

func TestPausesGrowAndAreBounded(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.script("dial", slices.Repeat([]error{errLost}, 1000)...)
		r.start()
		time.Sleep(time.Minute)
		synctest.Wait()
		if attempts := 1000 - len(r.outcomes["dial"]); attempts < 15 || attempts > 40 {
			t.Errorf("%d attempts in a minute", attempts)
		}
	})
}

func TestWhatCanNeverBeSentIsParkedBeforeItsAck(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.script("ax", nil)
		r.script("ay", permanent)
		r.script("park", errLost)
		r.started()
		r.deliver("a:x,y")
		r.expect("send ax", "send ay", "park a:x,y (too large)", "hold lost")
		r.pause()
		r.expect("park a:x,y (too large)", "recovered", "ack a:x,y")
		r.deliver("unexplained")
		r.expect("park unexplained (no binding)", "ack unexplained")
	})
}

func TestOnlyTheMessageThatClosedTheLinkIsParked(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.started()
		r.deliver("a", "b", "c")
		r.settle(fatal, "a", "b", "c")
		r.script("a", nil)
		r.script("b", fatal, fatal)
		r.script("c", fatal, nil)
		r.pause()
		r.expectOnly("park", "b (closed)")
		r.expectOnly("ack", "a", "b", "c")
	})
}

func TestHavingNoSubscriberIsFineOnlyForAnOptionalCopy(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.script("a?", unwanted)
		r.script("b", unwanted)
		r.started()
		r.deliver("a:?")
		r.deliver("b")
		r.expect("send a?", "ack a:?", "send b", "hold no subscriber")
	})
}

func TestMaxRefusalsParks(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.feed.MaxRefusals = 3
		r.script("a", transient, errLost, transient, transient)
		r.started()
		r.deliver("a")
		r.pause()
		r.expectOnly("send", "a", "a", "a", "a") // a lost connection is no refusal
		r.expectOnly("park", "a (full)")
		r.expectOnly("ack", "a")
	})
}

func TestOnlyRefusalsForAnUnknownCauseCount(t *testing.T) {
	inBubble(t, func(r *rig) {
		causes := []relay.Cause{relay.Unknown, relay.AtDestination, relay.AtSink, relay.AtDestination, relay.Unknown}
		r.feed.MaxRefusals = 2
		r.feed.Diagnose = func(context.Context, string) (cause relay.Cause, detail string) {
			cause, causes = causes[0], causes[1:]
			return cause, "as seen"
		}
		r.script("a", slices.Repeat([]error{transient}, 5)...)
		r.started()
		r.deliver("a")
		r.pause()
		r.expectOnly("send", "a", "a", "a", "a", "a")
		r.expectOnly("park", "a (full; as seen)")
	})
}

func TestADiagnosisCanSettleACopyAtOnce(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.feed.Diagnose = func(_ context.Context, payload string) (relay.Cause, string) {
			return map[string]relay.Cause{"a": relay.ForGood, "b?": relay.Unwanted}[payload], "as seen"
		}
		r.script("a", transient)
		r.script("b?", transient)
		r.started()
		r.deliver("a")
		r.deliver("b:?")
		r.expect("send a", "park a (full; as seen)", "ack a", "send b?", "ack b:?")
	})
}

func TestAnUnreadyJobWaitsForTheGateAndHoldsUpAllBehindIt(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.started()
		r.deliver("a", "unready", "b")
		r.expect("send a")
		r.settle(nil, "a")
		r.expect("ack a", "prepare", "reroute unready", "send unready", "send b")
	})
}

func TestALastChanceIsParkedAndNotHeld(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.feed.LastChance = func(d string) bool { return d == "b" }
		r.started()
		r.deliver("a", "b")
		r.settle(transient, "a", "b")
		r.expect("send a", "send b", "hold full", "reroute b", "park b (it is at its queue's delivery limit, and full)")
		r.stop()
		r.expect("ack alone b", "hang up")
	})
}

func TestAMarkerWaitsForAllBeforeItAndHoldsUpAllBehindIt(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.started()
		r.prepareTakes = time.Minute
		r.script("prepare", errLost)
		r.deliver("a", "#1", "#2", "b")
		r.expect("send a")
		r.settle(transient, "a")
		r.script("a", nil)
		r.pause()
		r.expect("hold full", "reroute a", "send a", "recovered", "ack a", "prepare #1 #2")
		time.Sleep(time.Minute)
		r.expect("hang up", "hold lost", "dial", "prepare #1 #2")
		r.script("b", nil)
		time.Sleep(time.Minute)
		r.expectOnly("ack", "#1", "#2", "b")
		r.expectOnly("send", "b")
	})
}

func TestStaleRoutesWaitForWhatIsInFlight(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.started()
		r.deliver("a")
		r.stale <- struct{}{}
		synctest.Wait()
		r.deliver("b")
		r.expect("send a")
		r.settle(nil, "a")
		r.expect("ack a", "prepare", "send b")
	})
}

func TestARefusalDoesNotMakeTheRelayForgetStaleRoutes(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.started()
		r.deliver("a")
		r.stale <- struct{}{}
		synctest.Wait()
		r.settle(transient, "a")
		r.pause()
		r.expect("send a", "hold full", "prepare", "reroute a", "send a")
	})
}

func TestSlowPreparingDoesNotHoldUpAStop(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.prepareTakes = time.Hour
		r.started()
		r.stop()
		r.expectEnd(nil)
		r.expect("hang up")
	})
}

func TestAStopSettlesWhatIsInFlightAndSendsNoMore(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.started()
		r.deliver("a", "b", "c")
		r.stop()
		r.expect("send a", "send b", "send c")
		r.deliver("d")
		r.settle(nil, "a", "c")
		r.settle(transient, "b")
		r.expect("ack a", "ack alone c", "hang up")
		r.expectEnd(nil)
	})
}

func TestABlockedParkMakesAStopRepeatNothingElse(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.parkingBlocks = true
		r.started()
		r.deliver("unexplained", "b")
		r.settle(nil, "b")
		r.stop()
		time.Sleep(11 * time.Second)
		r.expectOnly("ack", "alone b")
	})
}

func TestAStopGivesUpOnASilentSink(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.started()
		r.deliver("a")
		r.stop()
		time.Sleep(11 * time.Second)
		r.expect("send a", "hang up")
		r.expectEnd(nil)
	})
}

func TestTheEndOfTheSourceIsSeenBehindAFullWindow(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.started()
		r.deliver("a", "b", "c", "d")
		r.sourceErr = errLost
		close(r.deliveries)
		r.expectEnd(errLost)
		r.expectOnly("ack")
	})
}

func TestAnExhaustedSourceIsFinished(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.started()
		r.deliver("a")
		close(r.deliveries)
		r.expect("send a")
		r.settle(nil, "a")
		r.expect("ack a", "hang up")
		r.expectEnd(nil)
	})
}
