package solace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// clientUser is a client username of the bridge, with its profiles.
type clientUser struct {
	name, profileName, aclName string
	profile                    semp.Object
	publish, subscribe         acl
}

// checkProfiles returns no users unless it could read them all.
func (x *examiner) checkProfiles(ctx context.Context) ([]clientUser, checkup.Check) {
	c := checkup.Check{
		ID: "target.client-profile", Claim: "The bridge's client profile allows it to send and receive guaranteed messages", Needed: true,
		Consequence: "The broker closes the bridge's connections.",
	}
	switch {
	case x.found.Closed.Blocks():
		return nil, c.Skipped(x.found.Closed)
	case len(x.config.AMQP.Nodes) == 0:
		return nil, c.Skipped(checkup.Obstacle{Why: "the bridge cannot log in to the target", Fix: "Mend target.login, and run doctor again."})
	case x.settings["authorizationType"] == "ldap":
		return nil, c.Skipped(checkup.Obstacle{Why: "LDAP groups choose the profiles in this Message VPN", Fix: "Look at the profiles of the bridge's group yourself."})
	}
	var logins []string
	for _, node := range x.config.AMQP.Nodes {
		logins = append(logins, config.UsernameOf(node))
	}
	var users []clientUser
	var problems, seen []string
	for _, login := range slices.Compact(slices.Sorted(slices.Values(logins))) {
		user, err := x.readUser(ctx, login)
		if err != nil {
			return nil, c.Skipped(checkup.ObstacleOf(err))
		}
		users = append(users, user)
		profile := fmt.Sprintf("client profile %q of client username %q", user.profileName, user.name)
		seen = append(seen, profile)
		for _, setting := range []string{"allowGuaranteedMsgSendEnabled", "allowGuaranteedMsgReceiveEnabled"} {
			if user.profile[setting] != true {
				problems = append(problems, fmt.Sprintf("%s has %s off", profile, setting))
			}
		}
	}
	if len(problems) > 0 {
		return users, c.Failed(strings.Join(problems, "; "), "Have an administrator switch that on, or give the client username a profile that has both.")
	}
	return users, c.Passed(strings.Join(seen, "; "))
}

func (x *examiner) readUser(ctx context.Context, login string) (clientUser, error) {
	objects, client := target.InVPN(semp.Config, x.vpn), x.admin.client
	name, settings, err := target.ReadUsername(ctx, client, x.vpn, login)
	user := clientUser{name: name}
	if err != nil {
		return user, err
	}
	user.profileName, _ = settings["clientProfileName"].(string)
	user.aclName, _ = settings["aclProfileName"].(string)
	if user.profile, err = client.Get(ctx, objects.Join(target.ClientProfile.Collection, user.profileName)); err != nil {
		return user, err
	}

	at := objects.Join(target.ACLProfile.Collection, user.aclName)
	profile, err := client.Get(ctx, at)
	if err != nil {
		return user, err
	}
	if user.publish, err = x.readACL(ctx, at, target.PublishException, profile["publishTopicDefaultAction"] == "allow", login); err != nil {
		return user, err
	}
	user.subscribe, err = x.readACL(ctx, at, target.SubscribeException, profile["subscribeTopicDefaultAction"] == "allow", login)
	return user, err
}

func (x *examiner) readACL(ctx context.Context, profile semp.Path, kind *target.Kind, allows bool, login string) (acl, error) {
	objects, err := x.admin.client.List(ctx, profile.Join(kind.Collection))
	var exceptions []string
	for _, object := range objects {
		id := idOf(kind, object)
		exceptions = append(exceptions, inSMF(id[0], strings.ReplaceAll(id[1], "$client-username", login))...)
	}
	return newACL(allows, exceptions), err
}
