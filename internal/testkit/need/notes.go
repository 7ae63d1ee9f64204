package need

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
)

// note says that a part of the suite, usually a test, was left out.
type note struct {
	Thing Thing
	Part  string
}

func (n note) appendTo(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(n), file.Close())
}

// Summary reads the file of [EnvNotes], and says what was left out and how to add it.
// It is empty if nothing was.
func Summary(notes io.Reader) (string, error) {
	parts := map[Thing][]string{}
	for decoder := json.NewDecoder(notes); decoder.More(); {
		var n note
		if err := decoder.Decode(&n); err != nil {
			return "", fmt.Errorf("read what was left out: %w", err)
		}
		parts[n.Thing] = append(parts[n.Thing], n.Part)
	}
	if len(parts) == 0 {
		return "", nil
	}

	var summary strings.Builder
	summary.WriteString("Left out on this machine:\n")
	byName := func(a, b Thing) int { return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) }
	for _, thing := range slices.SortedFunc(maps.Keys(parts), byName) {
		fmt.Fprintf(&summary, "- Without %s: %s.\n  %s\n", thing.Name, oneOrCount(parts[thing]), thing.Advice)
	}
	return summary.String(), nil
}

func oneOrCount(parts []string) string {
	if len(parts) == 1 {
		return parts[0]
	}
	return fmt.Sprint(len(parts), " tests")
}
