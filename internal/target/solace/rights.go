package solace

import (
	"context"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

const aboutUser = semp.Config + "/about/user"

func (a *admin) globalAccess(ctx context.Context) (target.Access, error) {
	user, err := a.getIfShown(ctx, aboutUser)
	level, _ := user["globalAccessLevel"].(string)
	return target.Access(level), err
}

func (a *admin) Rights(ctx context.Context, vpn string) (target.Rights, error) {
	rights := target.Rights{Username: a.config.SEMP.Username}
	var err error
	if rights.Global, err = a.globalAccess(ctx); err != nil || rights.Global == "" {
		return rights, err
	}
	if !rights.Global.Below(target.ReadWrite) { // that holds in every VPN, even one that is yet to be made
		rights.VPN = target.ReadWrite
		return rights, nil
	}
	vpns, err := a.client.List(ctx, aboutUser.Join(target.VPN.Collection))
	if isHidden(err) {
		return rights, nil
	}
	if err != nil {
		return rights, err
	}
	rights.VPN = target.NoAccess
	for _, listed := range vpns {
		if level, _ := listed["accessLevel"].(string); idOf(target.VPN, listed)[0] == vpn {
			rights.VPN = target.Access(level)
		}
	}
	return rights, nil
}

// isLoggedIn tells too little access from a wrong password, which has the same code.
func (a *admin) isLoggedIn(ctx context.Context) bool {
	_, err := a.client.Get(ctx, aboutUser)
	return err == nil
}
