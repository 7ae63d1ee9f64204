package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/internal/estate"
)

func readProbes(cmd *cobra.Command, path string) ([]probe.Probe, error) {
	if definitions, _ := cmd.Flags().GetString("definitions"); path == "-" && definitions == "-" {
		return nil, errors.New("the definitions and the messages cannot both come from standard input")
	}
	input, name, err := estate.Open(path, cmd.InOrStdin())
	if err != nil {
		return nil, fmt.Errorf("cannot read the messages: %w", err)
	}
	probes, err := probe.Read(input)
	if err != nil {
		return nil, estate.InFile(name, err)
	}
	return probes, nil
}
