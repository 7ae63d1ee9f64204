package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/check/audit"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// sampleMode keeps a saved sample private: keys and headers may identify people.
const sampleMode = 0o600

func newAuditCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Compare real traffic with the plan, without publishing anything",
		Long: `Read RabbitMQ's firehose and compare where each message went with the plan. This
finds what only traffic reveals: BCC, the default exchange, oversized keys and drift.
It also records who publishes where, and who answers whom. Give its JSON to plan,
verify, cutover and services with --traffic.
Tracing must be on (rabbitmqctl trace_on -p VHOST); audit never switches it.
It ends after --for or --count, or on Ctrl-C, and then reports.

Exit status: 0 all agree, 1 could not audit or saw no message, 2 something flagged.`,
		Example: `  topicbridge audit -c topicbridge.hcl --for 10m
  topicbridge audit -c topicbridge.hcl --for 1h --format json > traffic.json
  topicbridge audit -c topicbridge.hcl --count 10000 --save messages.jsonl`,
		Args: cobra.NoArgs,
	}
	var o audit.Options
	format := addFormat(cmd, "json")
	cmd.Flags().DurationVar(&o.For, "for", 0, "stop after `DURATION`, such as 10m")
	cmd.Flags().Int64Var(&o.Count, "count", 0, "stop after `N` messages")
	save := cmd.Flags().String("save", "", "write the distinct messages, without bodies, to `FILE` for --messages")

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if o.For < 0 || o.Count < 0 {
			return errors.New("--for and --count cannot be negative")
		}
		if o.Estate, err = in.load(cmd); err != nil {
			return err
		}
		if o.Estate, _, err = journal.InEffect(cmd.Context(), o.Estate, targetsOf(o.Estate)); err != nil {
			return err
		}
		if *save != "" {
			if err := checkWritable(*save); err != nil {
				return fmt.Errorf("cannot save the messages: %w", err)
			}
			o.Sample = new(audit.Sample)
		}
		o.Log = newLogger(cmd.ErrOrStderr(), "text")
		report, err := audit.Run(cmd.Context(), o)
		if report == nil {
			return err
		}
		write := audit.WriteText
		if *format == "json" {
			write = audit.WriteJSON
		}
		if err = errors.Join(err, saveSample(o, *save), write(cmd.OutOrStdout(), report)); err == nil && report.Flagged() > 0 {
			return errDifference
		}
		return err
	}
	return cmd
}

// checkWritable finds a bad path before a long audit, and keeps what the file holds.
func checkWritable(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, sampleMode)
	if err != nil {
		return err
	}
	return file.Close()
}

func saveSample(o audit.Options, path string) error {
	if o.Sample == nil || o.Sample.Len() == 0 {
		return nil
	}
	if err := os.WriteFile(path, o.Sample.Bytes(), sampleMode); err != nil {
		return fmt.Errorf("cannot save the messages: %w", err)
	}
	o.Log.Info("saved", "file", path, "messages", o.Sample.Len(), "truncated", o.Sample.Truncated())
	return nil
}
