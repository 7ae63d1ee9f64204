package devbroker

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// Idle connections would outlive a restart of the node and show up in goroutine leak checks.
var httpClient = &http.Client{
	Transport: &http.Transport{DisableKeepAlives: true},
	Timeout:   5 * time.Minute,
}

// API calls the management API and returns the response body. path is already escaped, as in
// "/api/queues/%2F", and body is JSON or nil. Any status outside 2xx is an error.
func (b *Broker) API(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	if _, err := url.ParseRequestURI(path); err != nil {
		return nil, err // Parsed alone, so that the error cannot quote the credentials.
	}
	req, err := http.NewRequestWithContext(ctx, method, b.ManagementURL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := httpClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()

	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, path, err)
	}
	if resp.StatusCode/100 != 2 {
		return nil, fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, bytes.TrimSpace(answer))
	}
	return answer, nil
}

// CreateVhost creates a vhost on which the broker's user has full permissions.
func (b *Broker) CreateVhost(ctx context.Context, name string) error {
	vhost := url.PathEscape(name)
	if _, err := b.API(ctx, http.MethodPut, "/api/vhosts/"+vhost, []byte("{}")); err != nil {
		return err
	}
	everything := []byte(`{"configure":".*","write":".*","read":".*"}`)
	_, err := b.API(ctx, http.MethodPut, "/api/permissions/"+vhost+"/"+url.PathEscape(b.user), everything)
	return err
}

// DeleteVhost deletes a vhost with all it holds.
func (b *Broker) DeleteVhost(ctx context.Context, name string) error {
	_, err := b.API(ctx, http.MethodDelete, "/api/vhosts/"+url.PathEscape(name), nil)
	return err
}

func (b *Broker) reportedVersion(ctx context.Context) (string, error) {
	answer, err := b.API(ctx, http.MethodGet, "/api/overview", nil)
	if err != nil {
		return "", err
	}
	var overview struct {
		Version string `json:"rabbitmq_version"`
	}
	if err := json.Unmarshal(answer, &overview); err != nil {
		return "", fmt.Errorf("decode /api/overview: %w", err)
	}
	return overview.Version, nil
}
