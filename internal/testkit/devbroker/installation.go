package devbroker

import (
	"cmp"
	"fmt"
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
func findInstalled(version string) (installation, bool) {
	if entry, err := condaEntry(cmp.Or(version, defaultVersion)); err == nil && entry.complete() {
		return condaInstallation(entry.dir), true
	}
	for _, name := range []string{"rabbitmq-server", "/usr/lib/rabbitmq/bin/rabbitmq-server"} {
		if inst, err := installationOf(name); err == nil && inst.check(version) == nil {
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

// check returns an error unless the installation has its Erlang and is of the requested version.
func (i installation) check(version string) error {
	if _, err := i.epmd(); err != nil {
		return err
	}
	if found := i.version(); !satisfies(found, version) {
		return fmt.Errorf("its version is %s, not %s", found, version)
	}
	return nil
}

// version reads the name of the core application's directory. Asking rabbitmqctl would leave an
// epmd listening on every interface, and a cookie in the user's home.
func (i installation) version() string {
	const core = "rabbit-"
	if script, err := filepath.EvalSymlinks(i.script("rabbitmq-env")); err == nil {
		applications, _ := os.ReadDir(filepath.Join(filepath.Dir(script), "..", "plugins"))
		for _, application := range applications {
			if version, ok := strings.CutPrefix(application.Name(), core); ok {
				return version
			}
		}
	}
	return "unknown"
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
