package devbroker

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// installation is a RabbitMQ, with its Erlang, on this machine.
type installation struct {
	scripts string   // holds the real rabbitmq-server and rabbitmqctl, not a package's wrappers
	erlang  string   // searched before PATH for erl and epmd; may be empty
	env     []string // what else it needs to run from where it is
}

// findInstalled looks for a RabbitMQ that needs no download. The cached conda-forge build comes
// first, because a system's own is often too old for the tests of RabbitMQ 4's AMQP 1.0.
func findInstalled(ctx context.Context, version string) (installation, bool) {
	if entry, err := condaEntry(cmp.Or(version, defaultVersion)); err == nil && entry.complete() {
		return condaInstallation(entry.dir), true
	}
	for _, name := range []string{"rabbitmq-server", "/usr/lib/rabbitmq/bin/rabbitmq-server"} {
		if inst, err := installationOf(name); err == nil && inst.usable(ctx, version) {
			return inst, true
		}
	}
	return installation{}, false
}

// installationOf finds the installation behind a program. Packages link it to a wrapper that
// changes user or directory, and keep the real scripts beside that wrapper.
func installationOf(program string) (installation, error) {
	link, err := exec.LookPath(program)
	if err != nil {
		return installation{}, err
	}
	target, err := filepath.EvalSymlinks(link)
	if err != nil {
		return installation{}, err
	}
	return installation{scripts: filepath.Dir(target), erlang: filepath.Dir(link)}, nil
}

// usable reports whether the installation runs and is of the requested version.
func (i installation) usable(ctx context.Context, version string) bool {
	if _, err := i.epmd(); err != nil {
		return false
	}
	cmd := exec.CommandContext(ctx, i.script("rabbitmqctl"), "version")
	cmd.Env = i.environ()
	found, err := output(cmd)
	return err == nil && satisfies(strings.TrimSpace(found), version)
}

func (i installation) script(name string) string {
	return filepath.Join(i.scripts, name)
}

func (i installation) epmd() (string, error) {
	if i.erlang != "" {
		if program, err := exec.LookPath(filepath.Join(i.erlang, "epmd")); err == nil {
			return program, nil
		}
	}
	return exec.LookPath("epmd")
}

// environ returns our environment, less whatever in it is meant for another RabbitMQ.
func (i installation) environ() []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "RABBITMQ_") || strings.HasPrefix(variable, "ERL_")
	})
	if i.erlang != "" {
		env = append(env, "PATH="+i.erlang+string(os.PathListSeparator)+os.Getenv("PATH"))
	}
	return append(env, i.env...)
}
