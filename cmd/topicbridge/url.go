package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/locate"
	"github.com/topicbridge/topicbridge/internal/starter"
)

// errNeedsConfig keeps lasting changes to what a config says, where the next command finds the same.
var errNeedsConfig = errors.New("--url is for commands that only read, and for a trial run. This one changes a broker: " +
	"write a config with `topicbridge init --url URL`, and give it with -c FILE")

// takeURL lets --url stand in for a config's source.
func (in *inputs) takeURL(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringArrayVar(&in.urls, "url", nil, "read the RabbitMQ at `URL`, its AMQP or its management address, or give the flag for each; the login may be in "+
		usernameVariable+" and "+starter.RabbitMQPassword)
	return cmd
}

// refuseURL answers --url with the way on, which "unknown flag" would not.
func (in *inputs) refuseURL(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringArrayVar(&in.urls, "url", nil, "")
	cmd.Flags().Lookup("url").Hidden = true
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if len(in.urls) > 0 {
			return errNeedsConfig
		}
		return nil
	}
	return cmd
}

// waysIn says how a command can be given a topology.
func waysIn(cmd *cobra.Command) string {
	if cmd.Flags().Lookup("url").Hidden {
		return "give a config with -c FILE. `topicbridge init` writes one"
	}
	return "give a broker with --url URL, a definitions export with -d FILE, or a config with -c FILE"
}

const usernameVariable = "RABBITMQ_USERNAME"

// locateBroker finds the services that the URLs leave out. It does so once, so that a reload keeps the broker.
func (in *inputs) locateBroker(cmd *cobra.Command, source config.Source) error {
	if in.broker != nil {
		return nil
	}
	b, err := locate.Parse(in.urls, config.Login{Username: os.Getenv(usernameVariable), Password: os.Getenv(starter.RabbitMQPassword)})
	if err == nil {
		err = in.complete(cmd, &b, in.override(b.Source(source)))
	}
	if errors.Is(err, locate.ErrNoPassword) || errors.Is(err, management.ErrDenied) {
		return fmt.Errorf("--url: %w\nThe login is the URL's, or else that in %s and %s", err, usernameVariable, starter.RabbitMQPassword)
	}
	if err != nil {
		return fmt.Errorf("--url: %w", err)
	}
	in.broker = &b
	return nil
}

func (in *inputs) complete(cmd *cobra.Command, b *locate.Broker, source config.Source) error {
	ctx := cmd.Context()
	switch {
	case b.Management == nil:
		err := b.FindManagement(ctx, source)
		if err != nil && source.Definitions != "" && ctx.Err() == nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "topicbridge: warning: going on with the definitions alone, since no management API was found beside", b.AMQP)
			return nil
		}
		return err
	case b.AMQP == nil && usesAMQP(cmd):
		return b.FindAMQP(ctx, source)
	default:
		return b.CheckLogin(ctx, source)
	}
}

// usesAMQP is false for a command that works where only the management API can be reached.
func usesAMQP(cmd *cobra.Command) bool {
	switch cmd.Name() {
	case "plan", "route", "services":
		return false
	case "verify":
		return cmd.Flags().Changed("live") || cmd.Flags().Changed("deployed")
	default:
		return true
	}
}
