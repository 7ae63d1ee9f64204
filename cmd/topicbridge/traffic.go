package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/estate"
)

// trafficFlag names the audits that a command should take into account.
type trafficFlag struct{ paths []string }

func addTraffic(cmd *cobra.Command) *trafficFlag {
	f := new(trafficFlag)
	cmd.Flags().StringArrayVar(&f.paths, "traffic", nil, "use what an audit saw, from its JSON in `FILE`; may be repeated")
	cobra.CheckErr(cmd.MarkFlagFilename("traffic", "json"))
	return f
}

// load loads the estate with its traffic.
func (f *trafficFlag) load(cmd *cobra.Command, in *inputs) (*estate.Estate, error) {
	e, err := in.load(cmd)
	if err != nil {
		return nil, err
	}
	for i, path := range f.paths {
		if slices.Contains(f.paths[:i], path) {
			return nil, fmt.Errorf("--traffic %s is given twice, which would double its counts", path)
		}
		if err := e.ReadTraffic(path, cmd.InOrStdin()); err != nil {
			return nil, err
		}
	}
	return e, nil
}
