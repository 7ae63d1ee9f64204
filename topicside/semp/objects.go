package semp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// Object holds an object's attributes: strings, booleans and int64 numbers.
type Object map[string]any

// UnmarshalJSON keeps whole numbers whole, so that they compare with ==.
func (o *Object) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, (*map[string]any)(o)); err != nil {
		return err
	}
	for name, value := range *o {
		if number, ok := value.(float64); ok && number == float64(int64(number)) {
			(*o)[name] = int64(number)
		}
	}
	return nil
}

// Path is the address of an object or a collection.
type Path string

// The roots of the three APIs.
const (
	Config  Path = "/config"
	Monitor Path = "/monitor"
	Action  Path = "/action"
)

// Join returns the path of a collection under p or, given its id, of one
// object in that collection.
func (p Path) Join(collection string, id ...string) Path {
	p += Path("/" + collection)
	for i, part := range id {
		// QueryEscape spares just the unreserved characters, but writes a space as "+".
		part = strings.ReplaceAll(url.QueryEscape(part), "+", "%20")
		if strings.Trim(part, ".") == "" { // "." and ".." would be path steps
			part = strings.ReplaceAll(part, ".", "%2E")
		}
		if i == 0 {
			p += Path("/" + part)
		} else {
			p += Path("," + part)
		}
	}
	return p
}

// Get reads one object.
func (c *Client) Get(ctx context.Context, object Path) (Object, error) {
	answer, err := c.call(ctx, http.MethodGet, string(object), nil)
	if err != nil {
		return nil, err
	}
	var attributes Object
	err = json.Unmarshal(answer.Data, &attributes)
	return attributes, err
}

// List reads every page of a collection.
func (c *Client) List(ctx context.Context, collection Path) ([]Object, error) {
	var all []Object
	err := c.eachPage(ctx, collection, func(page *envelope) error {
		var objects []Object
		err := json.Unmarshal(page.Data, &objects)
		all = append(all, objects...)
		return err
	})
	return all, err
}

// Depths lists a collection of endpoints in the Monitor API, and returns how many
// messages each holds, by the attribute that names it.
func (c *Client) Depths(ctx context.Context, collection Path, nameAttribute string) (map[string]int, error) {
	depths := map[string]int{}
	err := c.EachEndpoint(ctx, collection, func(endpoint Object, depth int) {
		name, _ := endpoint[nameAttribute].(string)
		depths[name] = depth
	})
	return depths, err
}

// Depth returns how many messages one endpoint of the Monitor API holds.
func (c *Client) Depth(ctx context.Context, endpoint Path) (int, error) {
	answer, err := c.call(ctx, http.MethodGet, string(endpoint), nil)
	if err != nil {
		return 0, err
	}
	var counts struct{ Msgs *struct{ Count int } }
	if json.Unmarshal(answer.Collections, &counts) != nil || counts.Msgs == nil {
		return 0, fmt.Errorf("SEMP: reading %s: the answer has no message count", endpoint)
	}
	return counts.Msgs.Count, nil
}

func (c *Client) eachPage(ctx context.Context, collection Path, read func(*envelope) error) error {
	query := url.Values{"count": {"100"}}
	for {
		page, err := c.call(ctx, http.MethodGet, string(collection)+"?"+query.Encode(), nil)
		if err != nil {
			return err
		}
		if len(page.Data) > 0 {
			if err := read(page); err != nil {
				return fmt.Errorf("SEMP: reading %s: %w", collection, err)
			}
		}
		// The cursor is taken, not the URI: that may name a host we must not send credentials to.
		cursor := page.Meta.Paging.CursorQuery
		if next, err := url.Parse(page.Meta.Paging.NextPageURI); cursor == "" && err == nil {
			cursor = next.Query().Get("cursor")
		}
		switch cursor {
		case "":
			return nil
		case query.Get("cursor"):
			return errors.New("SEMP: the same page keeps coming")
		}
		query.Set("cursor", cursor)
	}
}

// Create adds an object to a collection.
func (c *Client) Create(ctx context.Context, collection Path, attributes Object) error {
	_, err := c.call(ctx, http.MethodPost, string(collection), attributes)
	return err
}

// Update changes the given attributes and leaves the others.
func (c *Client) Update(ctx context.Context, object Path, attributes Object) error {
	_, err := c.call(ctx, http.MethodPatch, string(object), attributes)
	return err
}

// Delete removes an object.
func (c *Client) Delete(ctx context.Context, object Path) error {
	_, err := c.call(ctx, http.MethodDelete, string(object), nil)
	return err
}

// Do performs an action that takes no arguments.
func (c *Client) Do(ctx context.Context, action Path) error {
	_, err := c.call(ctx, http.MethodPut, string(action), Object{})
	return err
}
