package solace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// placeOf is where SEMP takes a change that is no Bind.
func placeOf(c target.Change) semp.Path {
	r := c.Resource
	if c.Action == target.Create {
		return r.Parent.Path(semp.Config).Join(r.Kind.Collection)
	}
	return r.Path(semp.Config)
}

func (a *admin) Apply(ctx context.Context, c target.Change) error {
	var err error
	switch c.Action {
	case target.Create:
		err = a.client.Create(ctx, placeOf(c), c.Resource.Body())
		if semp.Is(err, semp.CodeAlreadyExists) {
			return nil
		}
	case target.Update:
		err = a.client.Update(ctx, placeOf(c), c.To)
	case target.Remove:
		err = a.client.Delete(ctx, placeOf(c))
		if semp.Is(err, semp.CodeNotFound) {
			return nil
		}
	case target.Bind:
		err = a.bind(ctx, c.Resource)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", c.Action, c.Resource, withObstacle(c, err))
	}
	return nil
}

// withObstacle marks the refusals after which other changes can go on.
func withObstacle(c target.Change, err error) error {
	// Solace Cloud has an API of its own for client profiles. How SEMP refuses them there is not on record.
	notOverSEMP := c.Resource.Kind == target.ClientProfile && (semp.Is(err, codeUnsupported) || semp.Is(err, codeNotAllowed))
	switch {
	case c.Action == target.Bind:
		return err
	case semp.Is(err, semp.CodeUnauthorized) || notOverSEMP:
		return target.RefusedError{Obstacle: target.NeedsRights, Err: err}
	case semp.Is(err, semp.CodeLimitReached):
		return target.RefusedError{Obstacle: target.NoRoom, Err: err}
	default:
		return err
	}
}

func (a *admin) bind(ctx context.Context, r *target.Resource) error {
	status, err := a.client.Get(ctx, r.Path(semp.Monitor))
	if err != nil {
		return err
	}
	if status["msgSpoolUsage"] != int64(0) {
		return errors.New("changing its subscription or selector would drop the messages it holds: consume them first")
	}
	if len(a.config.AMQP.Nodes) == 0 {
		return errors.New(`that is done over AMQP, and the target has no "urls"`)
	}
	// Through another VPN's port, binding would create an endpoint there.
	if err := a.CheckPort(ctx, r.Parent.Name()); err != nil {
		return err
	}
	receiver, err := receive(ctx, a.config.AMQP, target.Source{Name: r.Name(), Topic: r.Filter.Topic, Selector: r.Filter.Selector}, 0)
	if err == nil {
		receiver.Close()
	}
	return err
}

func (a *admin) Request(c target.Change) (target.Request, bool) {
	request := func(method string, attributes semp.Object) (target.Request, bool) {
		r := target.Request{Method: method, URL: a.client.URL(placeOf(c))}
		if attributes != nil {
			body, _ := json.Marshal(attributes) // strings, booleans and numbers all encode
			r.Body = string(body)
		}
		return r, true
	}
	switch c.Action {
	case target.Create:
		return request(http.MethodPost, c.Resource.Body())
	case target.Update:
		return request(http.MethodPatch, c.To)
	case target.Remove:
		return request(http.MethodDelete, nil)
	default:
		return target.Request{}, false
	}
}

func (a *admin) Discard(ctx context.Context, vpn, queue string) error {
	return a.client.Do(ctx, target.Queue.Path(semp.Action, vpn, queue).Join("deleteMsgs"))
}

func (a *admin) TakeOver(ctx context.Context, vpn, queue string) error {
	at := target.Queue.Path(semp.Config, vpn, queue)
	settings, err := a.client.Get(ctx, at)
	if err != nil {
		return err
	}
	closed := settings["permission"] == "no-access" || settings["permission"] == "read-only"
	if username := a.config.Username(); closed && settings["owner"] != username {
		return a.client.Update(ctx, at, semp.Object{"owner": username})
	}
	return nil
}
