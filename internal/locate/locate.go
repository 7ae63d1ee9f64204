// Package locate finds a RabbitMQ's AMQP service and management API from the URL of either.
package locate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/dial"
)

// guessTimeout bounds the try of an address that the user did not give, where a firewall may drop every packet.
const guessTimeout = 10 * time.Second

// ErrNoPassword is returned for a login that has only a username.
var ErrNoPassword = errors.New("no password")

// Broker is where one RabbitMQ is. An address that is not known is nil.
type Broker struct {
	AMQP, Management *config.Address
	// Given repeats the URLs that named it, with their usernames and no password.
	Given []string
}

// Parse reads one URL of either kind, or one of each. What a URL lacks of its login comes from
// an earlier one that is not another user's, then from login, and last from RabbitMQ's default.
func Parse(urls []string, login config.Login) (Broker, error) {
	var b Broker
	if login.Username == "" {
		login.Username = config.Guest.Username
	}
	earlier := login
	for _, text := range urls {
		a, valid := config.ParseAddress(text, earlier)
		if a.Username != earlier.Username {
			a, valid = config.ParseAddress(text, login)
		}
		if a.Username == config.Guest.Username && a.Password == "" {
			a.Login = config.Guest
		}
		switch {
		case !valid || !a.Is("amqp") && !a.Is("http"):
			return b, errors.New("write it as amqp://user@host:5672 or http://user@host:15672, with amqps or https for TLS, and no query")
		case a.Password == "":
			return b, fmt.Errorf("user %q has %w", a.Username, ErrNoPassword)
		case a.Is("amqp") && b.AMQP == nil:
			b.AMQP = &a
		case a.Is("http") && b.Management == nil:
			b.Management = &a
		default:
			return b, errors.New("give at most one AMQP URL and one management URL: a config takes more")
		}
		earlier, b.Given = a.Login, append(b.Given, a.WithUsername())
	}
	return b, nil
}

// Source puts the broker in place of the one that a config's source has, and of its definitions file.
func (b Broker) Source(s config.Source) config.Source {
	s.Nodes, s.Management, s.Definitions = nil, nil, ""
	if b.AMQP != nil {
		s.Nodes = []tap.Node{s.Node(*b.AMQP)}
	}
	if b.AMQP != nil && b.AMQP.Vhost() != "" {
		s.Vhosts = []string{b.AMQP.Vhost()}
	}
	if b.Management != nil {
		s.Management = s.API(*b.Management)
	}
	return s
}

// FindManagement looks for the management API on the host of the AMQP service.
func (b *Broker) FindManagement(ctx context.Context, s config.Source) error {
	found, err := first(ctx, managementGuesses(*b.AMQP), func(ctx context.Context, guess config.Address) error {
		pair := Broker{AMQP: b.AMQP, Management: &guess}
		identity, vhost, err := pair.askManagement(ctx, s)
		if err != nil {
			return err
		}
		return pair.checkIsOne(ctx, s, identity, vhost)
	})
	if err != nil {
		return fmt.Errorf("cannot use a management API beside %s:\n%w\nIf it is elsewhere, give its URL with a second --url", b.AMQP, err)
	}
	b.Management = found
	return nil
}

// CheckLogin makes sure that the management API is there, and lets the user in.
func (b Broker) CheckLogin(ctx context.Context, s config.Source) error {
	_, _, err := b.askManagement(ctx, s)
	return err
}

// FindAMQP looks for the AMQP service on the host of the management API.
func (b *Broker) FindAMQP(ctx context.Context, s config.Source) error {
	identity, vhost, err := b.askManagement(ctx, s)
	if err != nil {
		return err
	}
	found, err := first(ctx, amqpGuesses(*b.Management, identity.Listeners), func(ctx context.Context, guess config.Address) error {
		return Broker{AMQP: &guess, Management: b.Management}.checkIsOne(ctx, s, identity, vhost)
	})
	if err != nil {
		return fmt.Errorf("cannot use an AMQP service beside %s:\n%w\nIf it is elsewhere, give its URL with a second --url", b.Management, err)
	}
	b.AMQP = found
	return nil
}

// first returns the first guess that passes the check, or else why each has failed.
func first(ctx context.Context, guesses []config.Address, check func(context.Context, config.Address) error) (*config.Address, error) {
	if len(guesses) == 0 {
		return nil, errors.New("  - its port suggests none")
	}
	return dial.First(guesses, func(guess config.Address) (*config.Address, error) {
		ctx, cancel := context.WithTimeout(ctx, guessTimeout)
		defer cancel()
		if err := check(ctx, guess); err != nil {
			return nil, fmt.Errorf("  - %w", err)
		}
		return &guess, nil
	})
}

// checkIsOne makes sure that both addresses lead to the same broker. A host may run
// several, and a plan for the wrong one would look as good as any.
func (b Broker) checkIsOne(ctx context.Context, s config.Source, identity management.Identity, vhost string) error {
	conn, err := tap.Dial(ctx, b.Source(s).Tap(vhost, "first contact"))
	if err != nil {
		return err
	}
	defer conn.Close()
	if conn.Cluster() != identity.Cluster {
		return fmt.Errorf("%s belongs to the cluster %q, but %s to %q", b.Management, identity.Cluster, b.AMQP, conn.Cluster())
	}
	return nil
}

// askManagement also names a vhost that the user may connect to.
func (b Broker) askManagement(ctx context.Context, s config.Source) (identity management.Identity, vhost string, err error) {
	client := management.New(*s.API(*b.Management))
	defer client.Close()
	vhosts, err := client.VhostNames(ctx, s.Vhosts)
	if err != nil {
		return identity, "", err
	}
	if len(vhosts) == 0 {
		return identity, "", fmt.Errorf("%s shows user %q no vhost to read", b.Management, b.Management.Username)
	}
	identity, err = client.Identify(ctx)
	return identity, vhosts[0], err
}
