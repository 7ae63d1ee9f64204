package solace

import (
	"context"

	"github.com/topicbridge/topicbridge/topicside/semp"
)

// sandboxPlatform is what the sandbox calls itself in SEMP.
const sandboxPlatform = "topicbridge sandbox"

// about reads what the broker tells any user of itself.
func (a *admin) about(ctx context.Context) (semp.Object, error) {
	return a.client.Get(ctx, semp.Config+"/about/api")
}

func (a *admin) IsSandbox(ctx context.Context) (bool, error) {
	about, err := a.about(ctx)
	return about["platform"] == sandboxPlatform, err
}
