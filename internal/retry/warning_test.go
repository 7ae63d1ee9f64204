package retry

import (
	"log/slog"
	"net"
	"strings"
	"syscall"
	"testing"
)

func TestAProblemIsNewsOnceUntilItHasGoneAway(t *testing.T) {
	var told Told[string]
	for _, round := range [][2]string{{"a b a", "a b"}, {"a b", ""}, {"b c", "c"}, {"a b c", "a"}, {"", ""}, {"b", "b"}} {
		if got := strings.Join(told.News(strings.Fields(round[0])), " "); got != round[1] {
			t.Errorf("of %q, the news is %q, want %q", round[0], got, round[1])
		}
	}
	told.KeepOnly("b", "d")
	if told.First("b") || !told.First("d") {
		t.Error("KeepOnly must neither forget what stands, nor take it as told")
	}
}

func TestResetsFromOnePeerAreOneWarning(t *testing.T) {
	var logged strings.Builder
	log := slog.New(slog.NewTextHandler(&logged, nil))
	at := func(port int) net.Addr { return &net.TCPAddr{IP: net.IPv6loopback, Port: port} }
	var warning Warning
	for _, attempt := range []struct{ from, to, warnings int }{{40001, 1, 1}, {40002, 1, 1}, {40003, 2, 2}} {
		reset := &net.OpError{Op: "read", Net: "tcp", Source: at(attempt.from), Addr: at(attempt.to), Err: syscall.ECONNRESET}
		warning.Note(t.Context(), log, "cannot connect", reset)
		if got := strings.Count(logged.String(), "cannot connect"); got != attempt.warnings {
			t.Fatalf("%d warnings after %q, want %d", got, reset, attempt.warnings)
		}
	}
}
