package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
)

// inputs are the flags that say where the config and the topology are.
type inputs struct {
	config      string
	definitions string
	vhosts      []string
}

func newInputs(root *cobra.Command) *inputs {
	in := new(inputs)
	flags := root.PersistentFlags()
	flags.StringVarP(&in.config, "config", "c", "", "read the HCL config from `FILE`")
	flags.StringVarP(&in.definitions, "definitions", "d", "", "read the topology from the definitions export in `FILE` (- for standard input)")
	flags.StringArrayVar(&in.vhosts, "vhost", nil, "work on the vhost `NAME` only; may be repeated")
	cobra.CheckErr(root.MarkPersistentFlagFilename("config", "hcl"))
	cobra.CheckErr(root.MarkPersistentFlagFilename("definitions", "json"))
	return in
}

func (in *inputs) load(cmd *cobra.Command) (*estate.Estate, error) {
	c, err := in.readConfig()
	if err != nil {
		return nil, err
	}
	return estate.Load(cmd.Context(), c, cmd.InOrStdin())
}

// readConfig gives the config with what the flags override.
func (in *inputs) readConfig() (*config.Config, error) {
	c := new(config.Config)
	if in.config != "" {
		var err error
		if c, err = estate.LoadConfig(in.config); err != nil {
			return nil, err
		}
	}
	if in.definitions != "" {
		c.Source.Definitions = in.definitions
	}
	if len(in.vhosts) > 0 {
		c.Source.Vhosts = in.vhosts
	}
	return c, nil
}

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	allowed []string
}

// addChoice adds a flag, with completion, and returns where its value will be.
func addChoice(cmd *cobra.Command, name, initial, usage string, allowed ...string) *string {
	c := &choice{initial, allowed}
	cmd.Flags().Var(c, name, usage+": "+strings.Join(allowed, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)))
	return &c.value
}

func addFormat(cmd *cobra.Command, others ...string) *string {
	return addChoice(cmd, "format", "text", "output format", append([]string{"text"}, others...)...)
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "WORD" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("choose one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}
