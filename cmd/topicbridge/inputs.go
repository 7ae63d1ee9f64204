package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/locate"
	"github.com/topicbridge/topicbridge/internal/report"
)

// inputs are the flags that say where the config and the topology are.
type inputs struct {
	config      string
	definitions string
	vhosts      []string
	urls        []string
	// broker is where the urls have led, once a config has been read.
	broker *locate.Broker
}

func newInputs(root *cobra.Command) *inputs {
	in := new(inputs)
	flags := root.PersistentFlags()
	flags.StringVarP(&in.config, "config", "c", "", "read the HCL config from `FILE`")
	flags.StringVarP(&in.definitions, "definitions", "d", "", "read the topology from `FILE`: a definitions export, Kubernetes YAML or a folder of it (- for standard input)")
	flags.StringArrayVar(&in.vhosts, "vhost", nil, "work on the vhost `NAME` only; may be repeated")
	cobra.CheckErr(root.MarkPersistentFlagFilename("config", "hcl"))
	return in
}

func (in *inputs) load(cmd *cobra.Command) (*estate.Estate, error) {
	if in.config == "" && in.definitions == "" && len(in.urls) == 0 {
		return nil, errors.New("no topology: " + waysIn(cmd))
	}
	c, err := in.readConfig(cmd)
	if err != nil {
		return nil, err
	}
	in.warnOfMigration(cmd, c)
	e, err := estate.Load(cmd.Context(), c, cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	warnOfDoubts(cmd, e)
	return e, nil
}

// readConfig gives the config with what the flags override.
func (in *inputs) readConfig(cmd *cobra.Command) (*config.Config, error) {
	c := new(config.Config)
	if in.config != "" {
		var err error
		if c, err = estate.LoadConfig(in.config); err != nil {
			return nil, err
		}
	}
	if len(in.urls) > 0 {
		if err := in.locateBroker(cmd, c.Source); err != nil {
			return nil, err
		}
		c.Source = in.broker.Source(c.Source)
	}
	c.Source = in.override(c.Source)
	return c, nil
}

func (in *inputs) override(s config.Source) config.Source {
	if in.definitions != "" {
		s.Definitions = in.definitions
	}
	if len(in.vhosts) > 0 {
		s.Vhosts = in.vhosts
	}
	return s
}

// toRepeat gives the flags for the commands that a report prints.
func (in *inputs) toRepeat() report.Flags {
	flags := report.Flags{Config: in.config, Definitions: in.definitions, Vhosts: in.vhosts}
	if in.broker != nil {
		flags.URLs = in.broker.Given
	}
	return flags
}
