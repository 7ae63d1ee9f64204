package solace

import (
	"context"
	"errors"
	"slices"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// admin manages the broker over SEMP v2.
type admin struct {
	config *config.Target
	client *semp.Client
	vpns   *vpnLists
}

func idOf(kind *target.Kind, object semp.Object) []string {
	id := make([]string, len(kind.IDs))
	for i, name := range kind.IDs {
		id[i], _ = object[name].(string)
	}
	return id
}

var endpointKinds = []*target.Kind{target.Queue, target.TopicEndpoint}

func subscriptionsOf(vpn, queue string) semp.Path {
	return target.Queue.Path(semp.Config, vpn, queue).Join(target.Subscription.Collection)
}

// readSubscriptions returns a queue's, sorted. One that is missing has none.
func (a *admin) readSubscriptions(ctx context.Context, vpn, queue string) ([]string, error) {
	found, err := a.listIfThere(ctx, subscriptionsOf(vpn, queue))
	return texts(found, target.Subscription.IDs[0]), err
}

// readEndpoint reads at the place of a queue of that name, and else at that of a topic endpoint.
// If there is neither, it returns missing.
func readEndpoint[T any](vpn, name string, missing T, read func(semp.Path) (T, error)) (T, error) {
	for _, kind := range endpointKinds {
		value, err := read(kind.Path(semp.Monitor, vpn, name))
		if !semp.Is(err, semp.CodeNotFound) {
			return value, err
		}
	}
	return missing, nil
}

func (a *admin) listIfThere(ctx context.Context, collection semp.Path) ([]semp.Object, error) {
	objects, err := a.client.List(ctx, collection)
	if semp.Is(err, semp.CodeNotFound) {
		return nil, nil
	}
	return objects, err
}

// texts returns an attribute of the objects that have it, sorted.
func texts(objects []semp.Object, attribute string) (values []string) {
	for _, object := range objects {
		if text, _ := object[attribute].(string); text != "" {
			values = append(values, text)
		}
	}
	slices.Sort(values)
	return values
}

// isHidden reports whether the broker has answered that it does not show an object.
// A login that it refuses altogether fails the reading of the twins.
func isHidden(err error) bool {
	return semp.Is(err, semp.CodeUnauthorized) || semp.Is(err, semp.CodeNotFound) || semp.Is(err, codeUnsupported)
}

// The codes of a request that the broker takes from nobody, or not in its present state.
const (
	codeUnsupported semp.Code = 14
	codeNotAllowed  semp.Code = 89
)

// getIfShown returns no attributes for an object that is hidden.
func (a *admin) getIfShown(ctx context.Context, object semp.Path) (semp.Object, error) {
	attributes, err := a.client.Get(ctx, object)
	if isHidden(err) {
		return nil, nil
	}
	return attributes, err
}

func unansweredIsDown(err error) error {
	if _, answered := errors.AsType[*semp.Error](err); err != nil && !answered {
		return target.DownError{Err: err}
	}
	return err
}
