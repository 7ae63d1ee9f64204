package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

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
