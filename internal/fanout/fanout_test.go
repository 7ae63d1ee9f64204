package fanout

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheFirstItemToFailGivesTheErrorThoughAnotherFailsSooner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow, quick := errors.New("slow"), errors.New("quick")
		type item struct {
			takes time.Duration
			err   error
		}
		items := []item{{time.Hour, slow}, {time.Second, nil}, {time.Second, quick}, {}}
		begun := make([]bool, len(items))
		err := Each(items, 2, func(i int, it item) error {
			begun[i] = true
			<-time.After(it.takes)
			return it.err
		})
		if !errors.Is(err, slow) {
			t.Errorf("got %v", err)
		}
		if want := []bool{true, true, true, false}; !slices.Equal(begun, want) {
			t.Errorf("begun: %v, want %v", begun, want)
		}
	})
}
