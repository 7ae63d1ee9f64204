package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/analysis/explain"
	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/report"
)

func newRouteCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "route [EXCHANGE [KEY]]",
		Short: "Explain where a message goes on both sides, without sending it",
		Example: `  topicbridge route -d definitions.json news america.canada
  topicbridge route -d definitions.json documents -H format=pdf -H version=2
  topicbridge route -d definitions.json --messages messages.jsonl --format json`,
		Args: cobra.MaximumNArgs(2),
	}
	format := addFormat(cmd, "json")
	headers := cmd.Flags().StringArrayP("header", "H", nil, "add the header `NAME=VALUE`; a value that is JSON keeps its type")
	messages := cmd.Flags().String("messages", "", "route each JSON line of `FILE` (- for standard input)")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if (*messages == "") == (len(args) == 0) || *messages != "" && len(*headers) > 0 {
			return errors.New("give either EXCHANGE, KEY and headers, or --messages FILE (see `topicbridge route --help`)")
		}
		e, err := in.load(cmd)
		if err != nil {
			return err
		}
		if e, err = journal.WithMoved(cmd.Context(), e); err != nil {
			return err
		}
		if err := e.CheckTemplates(); err != nil {
			return err
		}
		var probes []probe.Probe
		if *messages != "" {
			probes, err = readProbes(cmd, *messages)
		} else {
			probes = []probe.Probe{{Exchange: args[0], RoutingKey: append(args, "")[1]}}
			probes[0].Headers, err = probe.ParseHeaders(*headers)
		}
		if err != nil {
			return err
		}
		answers, err := explain.Route(e.Plan, probes)
		switch {
		case err != nil:
			return err
		case *messages == "" && answers[0].Error != "":
			return fmt.Errorf("RabbitMQ would refuse this message: %s", answers[0].Error)
		case *format == "json":
			return report.WriteRoutesJSON(cmd.OutOrStdout(), answers)
		default:
			return report.WriteRoutesText(cmd.OutOrStdout(), answers)
		}
	}
	return cmd
}
