package devbroker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	debianScripts = "usr/lib/rabbitmq/bin"
	debianErlang  = "usr/lib/erlang"
)

// installFromDebian unpacks Debian's package, and the dependencies this machine lacks, into the
// cache. Installing them would start and enable system services that listen on every interface.
func installFromDebian(ctx context.Context, version string, log io.Writer) (installation, error) {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return installation{}, errors.New("apt-get is not on PATH")
	}
	if os.Geteuid() != 0 {
		return installation{}, errors.New("apt-get needs root")
	}
	entry, err := newCacheEntry("rabbitmq-debian", filepath.Join(debianScripts, "rabbitmq-server"))
	if err != nil {
		return installation{}, err
	}
	err = entry.fill(ctx, func(run runFunc) error {
		fmt.Fprintf(log, "unpacking Debian's rabbitmq-server into %s\n", entry.dir)
		return unpackDebian(entry.dir, run)
	})
	if err != nil {
		return installation{}, err
	}
	inst := debianInstallation(entry.dir)
	return inst, inst.check(version)
}

func unpackDebian(root string, run runFunc) error {
	archives := filepath.Join(root, "archives")
	if err := os.MkdirAll(filepath.Join(archives, "partial"), 0o755); err != nil {
		return err
	}
	// One broken source fails the update; if it matters, the download fails too.
	updateErr := run("apt-get", "update")
	if err := run("apt-get", "install", "--yes", "--download-only", "--reinstall", "--no-install-recommends",
		"--option", "Dir::Cache::archives="+archives, "rabbitmq-server"); err != nil {
		return errors.Join(updateErr, err)
	}

	files, err := os.ReadDir(archives)
	if err != nil {
		return err
	}
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".deb" {
			continue
		}
		if err := run("dpkg-deb", "--extract", filepath.Join(archives, file.Name()), root); err != nil {
			return err
		}
	}
	// Debian's launcher has its root written in, and disregards ERL_ROOTDIR.
	if erl := filepath.Join(root, debianErlang, "bin/erl"); exists(erl) {
		if err := run("sed", "--in-place", `s|ROOTDIR=/`+debianErlang+`$|ROOTDIR=$ERL_ROOTDIR|`, erl); err != nil {
			return err
		}
	}
	return os.RemoveAll(archives)
}

func debianInstallation(root string) installation {
	inst := installation{scripts: filepath.Join(root, debianScripts)}
	erlangRoot := filepath.Join(root, debianErlang)
	if exists(filepath.Join(erlangRoot, "bin/erl")) {
		inst.erlang = filepath.Join(erlangRoot, "bin")
		inst.env = append(inst.env, "ERL_ROOTDIR="+erlangRoot)
	} else {
		// The system has the runtime, but perhaps not every library.
		inst.env = append(inst.env, "ERL_LIBS="+filepath.Join(erlangRoot, "lib"))
	}
	if libraries, _ := filepath.Glob(filepath.Join(root, "usr/lib/*-linux-*")); len(libraries) > 0 {
		inst.env = append(inst.env, "LD_LIBRARY_PATH="+strings.Join(libraries, ":"))
	}
	return inst
}
