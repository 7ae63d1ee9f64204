package semp

import (
	"context"
	"encoding/json"
	"errors"
)

// EachEndpoint visits a collection of endpoints in the Monitor API. It gives each one's
// attributes together with how many messages it holds, so that both are of one moment.
func (c *Client) EachEndpoint(ctx context.Context, collection Path, visit func(endpoint Object, depth int)) error {
	return c.eachPage(ctx, collection, func(page *envelope) error {
		var objects []Object
		var counts []struct{ Msgs struct{ Count int } }
		err := errors.Join(json.Unmarshal(page.Data, &objects), json.Unmarshal(page.Collections, &counts))
		if err != nil || len(counts) != len(objects) {
			return errors.Join(errors.New("the answer has no message counts"), err)
		}
		for i, object := range objects {
			visit(object, counts[i].Msgs.Count)
		}
		return nil
	})
}
