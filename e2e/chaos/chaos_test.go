//go:build e2e

package chaos

import (
	"bytes"
	"fmt"
	"os/exec"
	"reflect"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/topicbridge/topicbridge/e2e/chaos/checker"
	"github.com/topicbridge/topicbridge/e2e/chaos/script"
	"github.com/topicbridge/topicbridge/internal/testkit/need"
)

// fixedSeeds have, between them, every kind of action and of estate.
var fixedSeeds = []uint64{6, 25, 36, 1025}

// losingSeeds are tried in turn on the release. Each has two cutovers that discard the same backlog.
var losingSeeds = []uint64{77, 12}

func TestSeeds(t *testing.T) {
	t.Parallel()
	path := *binaryPath
	if path == "" {
		path = build(t)
	}
	b := inspect(t, path)

	var mu sync.Mutex
	total := summary{endings: tally{}, mishaps: tally{}}
	var players errgroup.Group
	players.SetLimit(*parallel)
	for _, seed := range chosenSeeds() {
		players.Go(func() error {
			result := play(t.Context(), b, script.Draw(seed, *actionCount), t.TempDir())
			mu.Lock()
			defer mu.Unlock()
			total.add(result)
			fmt.Println(result.headline())
			if result.failed() {
				// Printed at once, since a long run may never be left to finish.
				fmt.Println(result.details())
				t.Fail()
			}
			return nil
		})
	}
	_ = players.Wait() // None returns an error.
	fmt.Println(total)
}

func TestTheFixedSeedsHaveEveryKindOfAction(t *testing.T) {
	const actions, manySeeds = 20, 200
	played := map[reflect.Type]bool{}
	for _, seed := range fixedSeeds {
		for _, a := range script.Draw(seed, actions).Actions {
			played[reflect.TypeOf(a)] = true
		}
	}
	for seed := range uint64(manySeeds) {
		for _, a := range script.Draw(seed, actions).Actions {
			if !played[reflect.TypeOf(a)] {
				t.Fatalf("no fixed seed has a %T", a)
			}
		}
	}
}

func chosenSeeds() []uint64 {
	if *seedCount == 0 {
		return fixedSeeds
	}
	seeds := make([]uint64, *seedCount)
	for i := range seeds {
		seeds[i] = *firstSeed + uint64(i)
	}
	return seeds
}

// A test that cannot fail shows nothing.
func TestItFindsTheLossesOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	b := inspect(t, need.Release(t))
	for _, seed := range losingSeeds {
		result := play(t.Context(), b, script.Draw(seed, 6), t.TempDir())
		t.Log(result.headline())
		// A run that broke off, or a tap that is stuck, does not prove that anything is gone.
		if result.err == nil && result.leftInTap == 0 && result.has(checker.Lost) {
			t.Log(result.describeFaults())
			return
		}
	}
	t.Error("no seed lost a message")
}

// binary is a topicbridge to test.
type binary struct {
	path string
	// old is whether it predates the journal. Such a one has no cutover --timeout,
	// needs a definitions file to move a queue, and reports no blind intervals.
	old bool
}

func inspect(t *testing.T, path string) binary {
	help, err := exec.Command(path, "cutover", "--help").CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", path, err, help)
	}
	return binary{path: path, old: !bytes.Contains(help, []byte("--timeout"))}
}
