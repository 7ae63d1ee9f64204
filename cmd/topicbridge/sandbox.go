package main

import (
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/sandbox"
)

// Where a sandbox listens unless it is told otherwise. RabbitMQ usually has the port 5672.
const (
	usualSandboxAMQP = "127.0.0.1:5673"
	usualSandboxSEMP = "127.0.0.1:8080"
)

func newSandboxCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sandbox",
		Short: "Run an in-memory stand-in for the target, for rehearsal and CI",
		Long: `Run an in-memory stand-in for the target, serving AMQP 1.0 and SEMP v2 by Solace's
documented rules, with the limits of a default broker. It takes any credentials,
starts with the Message VPN "default", and forgets everything when it stops. It
prints its two addresses once it listens.`,
		Example: "  topicbridge sandbox --amqp 127.0.0.1:5673 --semp 127.0.0.1:8080",
		Args:    cobra.NoArgs,
	}
	var options sandbox.Options
	cmd.Flags().StringVar(&options.AMQPAddr, "amqp", usualSandboxAMQP, "listen for AMQP 1.0 on `ADDR`; port 0 picks a free one")
	cmd.Flags().StringVar(&options.SEMPAddr, "semp", usualSandboxSEMP, "listen for SEMP on `ADDR`")
	megabytes := cmd.Flags().Uint32("max-spool", sandbox.DefaultSpoolMB, "refuse messages once `MIB` mebibytes are stored")
	cmd.Flags().Int64Var(&options.MaxEndpoints, "max-endpoints", sandbox.DefaultEndpoints, "allow `N` queues and topic endpoints in all")
	cmd.Flags().Int64Var(&options.MaxSubscriptions, "max-subscriptions", sandbox.DefaultSubscriptions, "allow `N` subscriptions in all")
	cmd.Flags().BoolVar(&options.CheckLogins, "check-logins", false, `check AMQP passwords in VPNs whose authenticationBasicType is "internal"`)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options.AMQPAddr, options.SEMPAddr = onLoopback(options.AMQPAddr), onLoopback(options.SEMPAddr)
		options.MaxBytes = int64(*megabytes) << 20
		options.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
		s, err := sandbox.Start(options)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "amqp amqp://%s\nsemp http://%s\n", s.AMQPAddr(), s.SEMPAddr())
		<-cmd.Context().Done()
		return s.Close()
	}
	return cmd
}

// onLoopback reads ":8080" as a loopback address. The sandbox takes any
// credentials, so opening it to the network has to be spelt out.
func onLoopback(address string) string {
	if strings.HasPrefix(address, ":") {
		return "127.0.0.1" + address
	}
	return address
}
