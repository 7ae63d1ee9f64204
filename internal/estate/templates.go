package estate

import (
	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/config"
)

// CheckTemplates refuses the templates that do not suit the topology. It is for commands that go by
// the config alone: beside a bridge, applications may cause such a problem at any time.
func (e *Estate) CheckTemplates() error {
	var problems []config.TemplateProblem
	for _, p := range e.Plan.Vhosts {
		problems = append(problems, e.Config.TemplateProblems(p)...)
	}
	return e.Config.Reject(problems)
}

// CheckTemplatesFor is CheckTemplates for a command that needs no plan otherwise.
func CheckTemplatesFor(c *config.Config, topology *amqpside.Topology) error {
	if !c.HasTemplates() {
		return nil
	}
	e, err := New(c, topology)
	if err != nil {
		return err
	}
	return e.CheckTemplates()
}
