package sempserver

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
)

// selection is the select parameter: patterns of attributes to show and to hide.
type selection struct {
	show, hide []string
}

func parseSelection(list string) (s selection, err error) {
	for entry := range strings.SplitSeq(list, ",") {
		pattern, hidden := strings.CutPrefix(entry, "-")
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return selection{}, fmt.Errorf("%w select entry %q", broker.ErrInvalid, entry)
		}
		if hidden {
			s.hide = append(s.hide, pattern)
		} else {
			s.show = append(s.show, pattern)
		}
	}
	return s, nil
}

func (s selection) apply(data object) object {
	maps.DeleteFunc(data, func(name string, _ any) bool {
		matches := func(pattern string) bool {
			ok, err := path.Match(pattern, name)
			return ok && err == nil
		}
		return len(s.show) > 0 && !slices.ContainsFunc(s.show, matches) || slices.ContainsFunc(s.hide, matches)
	})
	return data
}
