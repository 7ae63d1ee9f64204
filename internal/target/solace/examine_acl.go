package solace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/target"
)

// checkACLs reads the rules and publishes nothing, since the plan's topics have real subscribers.
func (x *examiner) checkACLs(users []clientUser, profile checkup.Check) []checkup.Check {
	now := checkup.Check{
		ID: "target.acl", Claim: "The bridge's ACL profile allows the plan's topics, and sending to each twin by name", Needed: true,
		Consequence: "The target refuses those messages, and each holds up the tap. One for a topic is then tried by name, and what that does not deliver is parked.",
	}
	later := checkup.Check{
		ID: "target.acl-growth", Claim: "It also allows all other topics of the plan's exchanges, and #P2P/QUE/>",
		Consequence: "The messages of a queue or a binding that is added later may be refused.",
	}
	switch {
	case len(users) == 0:
		return []checkup.Check{now.Skipped(checkup.After(profile, "")), later.Skipped(checkup.After(profile, ""))}
	case len(x.plans) == 0:
		return []checkup.Check{now.Skipped(checkup.NoPlan), later.Skipped(checkup.NoPlan)}
	}
	used := topicsOf(x.plans)
	now.Replies = slices.DeleteFunc(slices.Clone(profile.Replies), func(r checkup.Reply) bool { return !strings.Contains(r.Request, target.ACLProfile.Collection) })
	return []checkup.Check{judgeACL(now, users, used.published, used.bound), judgeACL(later, users, used.later, nil)}
}

func judgeACL(c checkup.Check, users []clientUser, published, bound []string) checkup.Check {
	var problems, fixes []string
	judge := func(user clientUser, verb string, rules acl, patterns []string) {
		var denied []string
		for _, pattern := range patterns {
			if rules.denied(pattern) != "" {
				denied = append(denied, pattern)
			}
		}
		if len(denied) == 0 {
			return
		}
		problems = append(problems, fmt.Sprintf("ACL profile %q does not let %q %s to all of %s", user.aclName, user.name, verb, checkup.Some(denied)))
		if rules.allows {
			fixes = append(fixes, fmt.Sprintf("Remove the %s exceptions of ACL profile %q that match those, such as the one for %s.", verb, user.aclName, rules.denied(denied[0])))
		} else {
			fixes = append(fixes, fmt.Sprintf("Add %s exceptions to ACL profile %q for %s.", verb, user.aclName, checkup.Some(denied)))
		}
	}
	for _, user := range users {
		judge(user, "publish", user.publish, published)
		judge(user, "subscribe", user.subscribe, bound)
	}
	if len(problems) > 0 {
		return c.Failed(strings.Join(problems, "; "), strings.Join(fixes, " "))
	}
	return c.Passed(fmt.Sprintf("by the rules of ACL profile %q", users[0].aclName))
}
