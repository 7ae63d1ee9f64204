package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/check/doctor"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

func newDoctorCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that the plan will work on both brokers",
		Long: `Check RabbitMQ's version, policies and permissions, the target's logins, port, ACL and
limits, and each thing that the bridge assumes of Solace. It is safe beside a running
bridge: it changes nothing on RabbitMQ, and removes its scratch queues from the target.

Exits 2 if a check that this plan needs has failed, or could not be made.
The JSON holds the brokers' replies and no secret, for a bug report.`,
		Example: "  topicbridge doctor -c topicbridge.hcl\n  topicbridge doctor -c topicbridge.hcl --format json > doctor.json",
		Args:    cobra.NoArgs,
	}
	format := addFormat(cmd, "json")
	verbose := cmd.Flags().Bool("verbose", false, "spell out the checks that pass, too")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if in.config == "" && len(in.urls) == 0 {
			return errors.New("no brokers to check: give a config with -c FILE, or RabbitMQ alone with --url URL")
		}
		// The topology is left to the checkup, since it may need a broker that is not well.
		c, err := in.readConfig(cmd)
		if err != nil {
			return err
		}
		in.warnOfMigration(cmd, c)
		progress, done := showSteps(cmd.ErrOrStderr())
		report := doctor.Run(cmd.Context(), doctor.Options{
			Config: c, Stdin: cmd.InOrStdin(), Open: targetsOf(&estate.Estate{Config: c}), Version: buildVersion(), Progress: progress,
		})
		done()
		if err := cmd.Context().Err(); err != nil {
			for _, leftover := range report.Leftovers() {
				fmt.Fprintln(cmd.ErrOrStderr(), "topicbridge:", term.Clean(leftover))
			}
			return err
		}
		if *format == "json" {
			err = report.WriteJSON(cmd.OutOrStdout())
		} else {
			err = report.WriteText(cmd.OutOrStdout(), *verbose)
		}
		if err == nil && report.Verdict != doctor.Ready {
			return errDifference
		}
		return err
	}
	return cmd
}

// showSteps keeps the current step on a terminal, and says nothing anywhere else.
func showSteps(out io.Writer) (show func(step string), done func()) {
	if !term.Detect(out).Interactive {
		return func(string) {}, func() {}
	}
	live := term.NewLive(out)
	return func(step string) { live.Show([]string{term.Clean(step) + "…"}) }, func() { live.Show(nil) }
}
