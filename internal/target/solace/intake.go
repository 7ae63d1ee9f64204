package solace

import (
	"cmp"
	"context"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

func (a *admin) Intake(ctx context.Context, vpn, endpoint string) (target.Intake, error) {
	missing := target.Intake{Missing: true}
	read := func(at semp.Path) (target.Intake, error) {
		object, err := a.client.Get(ctx, at)
		return intakeOf(object), unansweredIsDown(err)
	}
	if endpoint != "" {
		return readEndpoint(vpn, endpoint, missing, read)
	}
	intake, err := read(target.InVPN(semp.Monitor, vpn))
	if semp.Is(err, semp.CodeNotFound) {
		return missing, nil
	}
	return intake, err
}

func intakeOf(object semp.Object) target.Intake {
	number := func(attribute string) int64 {
		value, _ := object[attribute].(int64)
		return value
	}
	return target.Intake{
		Shut:    object[target.IngressEnabled] == false,
		Largest: number("maxMsgSize"),
		Quota:   cmp.Or(number("maxMsgSpoolUsage"), number("maxSpoolUsage")) * target.Megabyte, // the second is a topic endpoint's
		Used:    number("msgSpoolUsage"),
	}
}

// RefusesUnwanted reads the client profile of the bridge's username.
func (a *admin) RefusesUnwanted(ctx context.Context, vpn string) (bool, error) {
	_, user, err := target.ReadUsername(ctx, a.client, vpn, a.config.Username())
	if err != nil {
		return false, unansweredIsDown(err)
	}
	profileName, _ := user["clientProfileName"].(string)
	profile, err := a.client.Get(ctx, target.ClientProfile.Path(semp.Config, vpn, profileName))
	return profile["rejectMsgToSenderOnNoSubscriptionMatchEnabled"] == true, unansweredIsDown(err)
}
