package findings

import (
	"slices"

	"github.com/topicbridge/topicbridge/internal/frameworks"
)

// CallsForReplies reports whether the finding is a sign that its vhost needs replies = true.
func (f Finding) CallsForReplies() bool {
	return f.isOneOf(RepliesLikely, repliesOff) || slices.ContainsFunc(frameworks.All, func(framework *frameworks.Framework) bool {
		return f.Code == FrameworkCode(framework) && framework.Replies.NeedsBridge()
	})
}
