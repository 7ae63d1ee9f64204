// Package sempcall asks a sandbox's SEMP with a plain HTTP client, so that what a test sees of the
// target does not depend on the product's own client.
package sempcall

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// ErrNotFound is returned for an object that does not exist.
var ErrNotFound = errors.New("not found")

// Do makes a request as the administrator. address is host:port, and path is what follows /SEMP/v2.
func Do(ctx context.Context, address, method, path, body string) (answer []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+address+"/SEMP/v2"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth("admin", "admin")
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusOK:
		return answer, nil
	case strings.Contains(string(answer), "NOT_FOUND"):
		return nil, fmt.Errorf("SEMP %s %s: %w: %s", method, path, ErrNotFound, answer)
	default:
		return nil, fmt.Errorf("SEMP %s %s: %s", method, path, answer)
	}
}
