package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "topicbridge",
		Short: "Move a RabbitMQ estate onto Solace-style topics while RabbitMQ keeps running",
		Long: `topicbridge moves a RabbitMQ estate onto Solace-style topics while RabbitMQ keeps
running. Each queue gets a twin on the target that receives the same messages.

Exit status: 0 fine, 1 could not do the job, 2 found a difference.`,
		Example: `  export RABBITMQ_PASSWORD=...
  topicbridge plan --url amqp://admin@rabbit.example.com
  topicbridge init --url amqp://admin@rabbit.example.com`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("topicbridge {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see `%s --help`)", err, cmd.CommandPath())
	})

	cobra.EnableCommandSorting = false // they stand in the order in which they are first needed
	in := newInputs(root)
	addPhase(root, "1. Plan",
		in.takeURL(newPlanCommand(in)),
		in.takeURL(newInitCommand(in)),
		in.takeURL(newRouteCommand(in)),
		in.takeURL(newVerifyCommand(in)),
		in.takeURL(newServicesCommand(in)),
		in.takeURL(newAuditCommand(in)),
	)
	addPhase(root, "2. Prepare the target",
		newSandboxCommand(),
		in.takeURL(newDoctorCommand(in)),
		in.refuseURL(newApplyCommand(in)),
	)
	addPhase(root, "3. Mirror, and watch",
		in.takeURL(newRunCommand(in)),
		in.takeURL(newStatusCommand(in)),
		in.takeURL(newReconcileCommand(in)),
		in.takeURL(newTailCommand(in)),
		newParkedCommand(in),
	)
	addPhase(root, "4. Move, and finish",
		in.refuseURL(newCutoverCommand(in)),
		in.refuseURL(newRetargetCommand(in)),
		in.refuseURL(newUntapCommand(in)),
	)
	return root
}

// addPhase adds the commands of one phase of a migration, which --help lists together.
func addPhase(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}
