package estate

import (
	"fmt"
	"io"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/mapper"
)

// ReadTraffic adds the JSON of an audit to the estate's Traffic.
func (e *Estate) ReadTraffic(path string, stdin io.Reader) error {
	input, name, err := Open(path, stdin)
	if err != nil {
		return fmt.Errorf("cannot read the traffic: %w", err)
	}
	seen, err := traffic.Read(input)
	if err != nil {
		return InFile(name, err)
	}
	if !slices.ContainsFunc(e.Plan.Vhosts, func(p *mapper.VhostPlan) bool { return seen.Vhost(p.Name) != nil }) {
		var audited []string
		for _, v := range seen.Vhosts {
			audited = append(audited, v.Name)
		}
		return fmt.Errorf("%s has the traffic of no vhost of the plan, only of %s", name, quoted(audited))
	}
	if e.Traffic == nil {
		e.Traffic = seen
	} else {
		e.Traffic.Add(seen)
	}
	return nil
}
