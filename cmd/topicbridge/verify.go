package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/report"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/target"
)

func newVerifyCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Prove that each twin gets the same messages as its queue",
		Long: `Prove, for every possible message, that each twin gets what its queue gets.

  exact    subscriptions and selector alone are equivalent
  bridged  equivalent with the bridge's help; a witness shows a message that needs it,
           or that needs RabbitMQ to delay or to fetch it
  differs  hand-written or deployed subscriptions are wrong; a witness shows how
  unknown  a plugin exchange, a federated or shovelled queue, or beyond the prover

No verdict covers what is published by the default exchange: see reconcile.
With --traffic, a queue fails if an audit saw its twin miss messages, and no proof
rests on a max_key_words that the audit saw broken.

Exits 0 if every queue is exact or bridged, 2 if not, and 1 if none was checked.

With --live, also copy the topology into a scratch vhost on RabbitMQ and scratch
endpoints on the target, send probes through a bridge and compare what arrives.
That needs the management API and an administrator.

With --against OLD, prove instead whether going from the export OLD to this topology
alters what any RabbitMQ queue gets, dead letters included. Each queue is unchanged,
gains, loses (each with a witness), unknown, added or removed. Exits 0 only if every
queue is unchanged, or has a change given with --allow. Markdown is for a pull request.`,
		Example: `  topicbridge verify -d definitions.json
  topicbridge verify -c topicbridge.hcl --deployed --require exact --format junit
  topicbridge verify -c topicbridge.hcl --live
  git show main:definitions.json | topicbridge verify -d definitions.json --against -`,
		Args: cobra.NoArgs,
	}
	format := addFormat(cmd, "json", "junit", "markdown")
	require := addChoice(cmd, "require", "bridged", "the weakest verdict that passes", "bridged", "exact")
	deployed := cmd.Flags().Bool("deployed", false, "judge the subscriptions that are on the target, read over SEMP")
	all := cmd.Flags().Bool("all", false, "in text, give each queue its own line, however large the estate")
	live := addLiveFlags(cmd)
	against := addAgainstFlags(cmd)
	seen := addTraffic(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmp.Or(against.check(cmd, *format), live.check(cmd)); err != nil {
			return err
		}
		if *all && (live.enabled || against.old != "") {
			return errors.New("--all unfolds the verdicts on twins, so it does not go with --live or --against")
		}
		if against.old != "" {
			return against.verify(cmd, in, *format)
		}
		e, err := seen.load(cmd, in)
		if err != nil {
			return err
		}
		if e, err = journal.WithMoved(cmd.Context(), e); err != nil {
			return err
		}
		for _, unused := range e.UnusedBlocks {
			if unused.HandWritten {
				return fmt.Errorf("%s matches nothing, so its subscriptions or selector would go unchecked", unused.Block)
			}
		}
		if live.enabled || *deployed {
			e, err = inEffect(cmd, e, live.enabled)
		} else {
			err = e.CheckTemplates()
		}
		if err != nil {
			return err
		}
		if live.enabled {
			return live.verify(cmd, e, prover.Verdict(*require), *format)
		}
		var deployments map[string]*prover.Deployment
		if *deployed {
			if deployments, err = readDeployments(cmd.Context(), e); err != nil {
				return err
			}
		}
		v := report.New(e, deployments).Verify(prover.Verdict(*require))
		v.All = *all
		return conclude(cmd.OutOrStdout(), *format, v, v.Checked(), v.Passed)
	}
	return cmd
}

// inEffect returns the estate as it stands, and says where that is not what the config asks for.
func inEffect(cmd *cobra.Command, e *estate.Estate, live bool) (*estate.Estate, error) {
	staged, standings, err := journal.InEffect(cmd.Context(), e, targetsOf(e))
	if live && errors.Is(err, management.ErrDenied) { // a live check has more to say of such a user
		return e, e.CheckTemplates()
	}
	if err != nil {
		return nil, err
	}
	for _, p := range e.Plan.Vhosts {
		s := standings[p.Name]
		if err := s.CheckTemplates(s.Versions.Plan()); err != nil {
			return nil, err
		}
		for _, kept := range s.Kept(s.Plan) {
			fmt.Fprintf(cmd.ErrOrStderr(), "topicbridge: vhost %q: %s\n", p.Name, term.Clean(kept))
		}
	}
	return staged, nil
}

// outcome is the result of a check, in each of its formats.
type outcome interface {
	WriteText(io.Writer) error
	WriteJSON(io.Writer) error
	WriteJUnit(io.Writer) error
}

func conclude(w io.Writer, format string, o outcome, checked int, passed bool) error {
	writers := map[string]func(io.Writer) error{"text": o.WriteText, "json": o.WriteJSON, "junit": o.WriteJUnit}
	if comparison, ok := o.(*report.Comparison); ok {
		writers["markdown"] = comparison.WriteMarkdown
	}
	switch err := writers[format](w); {
	case err != nil:
		return err
	case checked == 0:
		return errors.New("no queue was checked: the topology has none, or all are skipped")
	case !passed:
		return errDifference
	default:
		return nil
	}
}

func readDeployments(ctx context.Context, e *estate.Estate) (map[string]*prover.Deployment, error) {
	survey, err := target.NewSurvey(ctx, e, targetsOf(e))
	if err != nil {
		return nil, err
	}
	defer survey.Close()
	deployments := map[string]*prover.Deployment{}
	for _, state := range survey {
		deployments[state.Plan.Name] = &prover.Deployment{Endpoints: state.Endpoints, Absent: state.Absent}
	}
	return deployments, nil
}
