package estate

import (
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/config"
)

// LoadConfig reads a config, whose waivers must name known findings.
func LoadConfig(path string) (*config.Config, error) {
	var codes []string
	for _, kind := range findings.Catalog {
		codes = append(codes, kind.Code)
	}
	return config.Load(path, codes)
}

// Waive gives findings the config's reasons to accept them, and describes the waivers that match none.
func (e *Estate) Waive(found []findings.Finding) (unused []string) {
	all := findings.Unfolded(found)
	for _, p := range e.Plan.Vhosts {
		all = append(all, findings.Unfolded(findings.Moot(p))...)
	}
	waivable := make([]config.Waivable, len(all))
	for i, f := range all {
		waivable[i] = config.Waivable{Code: f.Code, Vhost: f.Vhost, Object: f.Object}
	}
	reasons, unused := e.Config.Waive(waivable)
	for i, f := range all {
		f.Waived = reasons[i]
		f.HeedWaivers()
	}
	return unused
}
