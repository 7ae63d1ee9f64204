package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/report"
)

// againstFlags are the flags of verify --against.
type againstFlags struct {
	old   string
	allow []string
}

func addAgainstFlags(cmd *cobra.Command) *againstFlags {
	f, flags := new(againstFlags), cmd.Flags()
	flags.StringVar(&f.old, "against", "", "compare the topology with the definitions export in `OLD` (- for standard input)")
	flags.StringSliceVar(&f.allow, "allow", nil, "with --against, let the change `WORD` pass: added, gains; may be repeated")
	cobra.CheckErr(cmd.MarkFlagFilename("against", "json"))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("allow", cobra.FixedCompletions([]string{"added", "gains"}, cobra.ShellCompDirectiveNoFileComp)))
	return f
}

// check refuses flags that would be ignored, since the user counts on them.
func (f *againstFlags) check(cmd *cobra.Command, format string) error {
	given := cmd.Flags().Changed
	switch {
	case given("against") && f.old == "": // as from a variable that is not set
		return errors.New("--against needs a definitions export, or - for standard input")
	case given("against"):
		for _, name := range []string{"live", "deployed", "require", "traffic"} {
			if given(name) {
				return fmt.Errorf("--against compares two RabbitMQ topologies, and --%s is about twins: run them one after the other", name)
			}
		}
	case given("allow"):
		return errors.New("--allow needs --against")
	case format == "markdown":
		return errors.New("--format markdown needs --against: for the verdicts on twins, use `topicbridge plan --format markdown`")
	}
	return nil
}

func (f *againstFlags) verify(cmd *cobra.Command, in *inputs, format string) error {
	var allow []prover.Change
	for _, word := range f.allow {
		change := prover.Change(word)
		if change != prover.Added && change != prover.Gains {
			return fmt.Errorf("--allow takes added or gains, not %q", word)
		}
		allow = append(allow, change)
	}
	c, err := in.readConfig(cmd)
	if err != nil {
		return err
	}
	before, after, err := estate.ReadPair(cmd.Context(), f.old, c.Source, cmd.InOrStdin())
	if err != nil {
		return err
	}
	if err := estate.CheckTemplatesFor(c, after); err != nil {
		return err
	}
	if sameFile(f.old, c.Source.Definitions) {
		fmt.Fprintln(cmd.ErrOrStderr(), "topicbridge: warning: the old and the new definitions are the same file, so no change can show")
	}
	comparison, err := report.Compare(before, after, c.Source.Vhosts, allow)
	if err != nil {
		return err
	}
	return conclude(cmd.OutOrStdout(), format, comparison, comparison.Checked(), comparison.Passed)
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
