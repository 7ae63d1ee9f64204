package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/starter"
	"github.com/topicbridge/topicbridge/mapper"
)

type initFlags struct {
	output       string
	target, semp string
	vpn          string
}

func newInitCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a config to start from, for your vhosts and frameworks",
		Long: `Read the topology, and write a commented config that mirrors every queue. Passwords
stay in the environment. It overwrites no file, and changes no broker. It refuses a
vhost in which a queue is cut over already.

Without --target and --semp, the target is a "topicbridge sandbox" on this machine.
Each vhost gets a Message VPN of its own, unless --vpn names one for all.`,
		Example: `  topicbridge init --url amqp://admin@rabbit.example.com
  topicbridge init --url amqp://admin@rabbit.example.com --vpn acme \
    --target amqps://bridge@solace.example.com --semp https://admin@solace.example.com:943`,
		Args: cobra.NoArgs,
	}
	var f initFlags
	cmd.Flags().StringVarP(&f.output, "output", "o", "topicbridge.hcl", "write the config to `FILE` (- for standard output)")
	cmd.Flags().StringVar(&f.target, "target", "", "the target's AMQP 1.0 service is at `URL`, with the bridge's client username")
	cmd.Flags().StringVar(&f.semp, "semp", "", "the target's SEMP API is at `URL`, with its administrator's username")
	cmd.Flags().StringVar(&f.vpn, "vpn", "", "put all vhosts into the Message VPN `NAME`")
	cmd.MarkFlagsRequiredTogether("target", "semp")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return f.run(cmd, in) }
	return cmd
}

func (f initFlags) run(cmd *cobra.Command, in *inputs) error {
	switch {
	case in.config != "":
		return errors.New("init reads no config: name the one to write with --output FILE")
	case in.definitions == "-":
		return errors.New("a config cannot name standard input: save the definitions in a file, or use --url")
	case in.definitions == "" && len(in.urls) == 0:
		return errors.New("no topology: give a broker with --url URL, or a definitions export with -d FILE")
	}
	o, err := f.targetOptions(cmd.Flags().Changed("target"))
	if err != nil {
		return err
	}
	flags, err := in.readConfig(cmd)
	if err != nil {
		return err
	}
	topology, err := estate.Read(cmd.Context(), flags.Source, cmd.InOrStdin())
	if err != nil {
		return err
	}
	if err := checkNothingIsCutOver(cmd.Context(), flags); err != nil {
		return err
	}
	if in.broker != nil {
		o.RabbitMQ, o.Management = in.broker.AMQP, in.broker.Management
	}
	if o.Definitions, err = pathFrom(filepath.Dir(f.output), in.definitions); err != nil {
		return err
	}
	c, err := starter.New(topology, o)
	if err != nil {
		return err
	}
	text, err := c.HCL()
	if err != nil {
		return err
	}
	if f.output == "-" {
		_, err := cmd.OutOrStdout().Write(text)
		return err
	}
	if err := writeNew(f.output, text); err != nil {
		return err
	}
	return writeNextSteps(cmd.OutOrStdout(), c, f.output)
}

func checkNothingIsCutOver(ctx context.Context, c *config.Config) error {
	vhosts, err := journal.VhostsCutOver(ctx, c)
	if len(vhosts) > 0 {
		return fmt.Errorf("%s. A new config would mirror them, and its first cutover would take them back from their consumers: "+
			"go on with the migration's config, or pick other vhosts with --vhost", underWay(vhosts))
	}
	return err
}

func (f initFlags) targetOptions(given bool) (starter.Options, error) {
	o := starter.Options{VPN: f.vpn, Rehearsal: !given}
	if o.Rehearsal {
		f.target, f.semp = "amqp://"+usualSandboxAMQP, "http://"+usualSandboxSEMP
	}
	var validTarget, validSEMP bool
	o.Target, validTarget = config.ParseAddress(f.target, config.Login{Username: "topicbridge"})
	o.SEMP, validSEMP = config.ParseAddress(f.semp, config.Login{Username: "admin"})
	switch {
	case !validTarget || !o.Target.Is("amqp") || o.Target.Vhost() != "":
		return o, errors.New("--target: write it as amqp://user@host:port, or amqps:// for TLS. The port picks the Message VPN, so it has no path")
	case !validSEMP || !o.SEMP.Is("http"):
		return o, errors.New("--semp: write it as http://user@host:port, or https:// for TLS")
	case f.vpn != "" && mapper.CheckVPNName(f.vpn) != nil:
		return o, fmt.Errorf("--vpn: %w", mapper.CheckVPNName(f.vpn))
	}
	return o, nil
}

// pathFrom returns a path as a config in the directory has to write it.
func pathFrom(directory, path string) (string, error) {
	if path == "" || directory == "." {
		return filepath.ToSlash(path), nil
	}
	return filepath.Abs(path)
}

// writeNew never replaces a file, even one that another process makes at the same moment.
func writeNew(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already, and init overwrites nothing: name another file with --output, or print the config with --output -", path)
	}
	if err != nil {
		return fmt.Errorf("cannot write the config: %w", err)
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(fmt.Errorf("cannot write the config: %w", err), os.Remove(path))
	}
	return nil
}
