package devbroker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
)

const condaScripts = "lib/rabbitmq/sbin"

func condaEntry(version string) (cacheEntry, error) {
	return newCacheEntry("rabbitmq-"+version, filepath.Join(condaScripts, "rabbitmq-server"))
}

func condaInstallation(prefix string) installation {
	return installation{scripts: filepath.Join(prefix, condaScripts), erlang: filepath.Join(prefix, "bin")}
}

// installFromConda puts conda-forge's build in the cache.
func installFromConda(ctx context.Context, version string, log io.Writer) (installation, error) {
	client, err := condaClient()
	if err != nil {
		return installation{}, err
	}
	entry, err := condaEntry(version)
	if err != nil {
		return installation{}, err
	}
	err = entry.fill(ctx, func(run runFunc) error {
		fmt.Fprintf(log, "installing RabbitMQ %s from conda-forge into %s\n", version, entry.dir)
		return run(client, "create", "--yes", "--quiet", "--prefix", entry.dir,
			"--override-channels", "--channel", "conda-forge", "rabbitmq-server="+version)
	})
	return condaInstallation(entry.dir), err
}

func condaClient() (string, error) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if program, err := exec.LookPath(name); err == nil {
			return program, nil
		}
	}
	return "", errors.New("none of micromamba, mamba and conda is on PATH")
}
