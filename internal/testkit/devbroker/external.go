package devbroker

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
)

const (
	envURL           = "TOPICBRIDGE_RABBITMQ_URL"
	envManagementURL = "TOPICBRIDGE_RABBITMQ_MANAGEMENT_URL"
)

// attach connects to a broker that someone else runs.
func attach(ctx context.Context, amqpURL, managementURL string) (*Broker, error) {
	b, err := externalBroker(amqpURL, managementURL)
	if err != nil {
		return nil, err
	}
	if b.Version, err = b.reportedVersion(ctx); err != nil {
		return nil, fmt.Errorf("reach the management API of the broker in %s: %w", envURL, err)
	}
	return b, nil
}

// externalBroker completes the addresses from the environment with RabbitMQ's defaults.
func externalBroker(amqpURL, managementURL string) (*Broker, error) {
	broker, err := parseURL(envURL, amqpURL, "amqp", "amqps")
	if err != nil {
		return nil, err
	}
	if broker.User == nil {
		broker.User = url.UserPassword("guest", "guest")
	}
	broker = &url.URL{Scheme: broker.Scheme, User: broker.User, Host: broker.Host}

	management := &url.URL{Scheme: "http", Host: net.JoinHostPort(broker.Hostname(), "15672")}
	if managementURL != "" {
		if management, err = parseURL(envManagementURL, managementURL, "http", "https"); err != nil {
			return nil, err
		}
	}
	if management.User == nil {
		management.User = broker.User
	}
	return &Broker{
		URL:           broker.String(),
		ManagementURL: strings.TrimSuffix(management.String(), "/"),
		user:          broker.User.Username(),
	}, nil
}

// parseURL drops url.Parse's error, which would quote the password.
func parseURL(variable, value string, schemes ...string) (*url.URL, error) {
	u, err := url.Parse(value)
	if err != nil || u.Hostname() == "" || !slices.Contains(schemes, u.Scheme) {
		return nil, fmt.Errorf("%s must look like %s://user:password@host:port", variable, schemes[0])
	}
	return u, nil
}
