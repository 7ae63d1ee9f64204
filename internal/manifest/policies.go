package manifest

import (
	"cmp"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

var queueTargets = []string{"queues", "classic_queues", "quorum_queues", "streams"}

func (*reader) policy(res resource) []item {
	applyTo := res.spec.oneOf("applyTo", slices.Concat(queueTargets, []string{"exchanges", "all"})...)
	return []item{policyItem(res, "policies", cmp.Or(applyTo, "all"))}
}

func (*reader) operatorPolicy(res resource) []item {
	return []item{policyItem(res, "operator_policies", cmp.Or(res.spec.oneOf("applyTo", queueTargets...), "queues"))}
}

func policyItem(res resource, section, applyTo string) item {
	for _, name := range []string{"pattern", "definition"} { // either may be empty
		if res.spec.value(name) == nil {
			res.spec.fail(name, "is missing")
		}
	}
	return named(section, res.vhost(), res.spec.required("name"), amqpside.Table{
		"pattern": res.spec.text("pattern"), "apply-to": applyTo, "priority": res.spec.number("priority", 0), "definition": res.spec.table("definition"),
	})
}
