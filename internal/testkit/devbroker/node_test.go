//go:build linux || darwin || freebsd

package devbroker

import (
	"strings"
	"testing"
)

func TestNoSourceSaysWhatToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv(envVersion, "0.1") // Rules out whatever this machine has.
	_, err := Start(t.Context(), Options{Private: true})
	const want = `no RabbitMQ to run: install micromamba, Docker or rabbitmq-server, or set TOPICBRIDGE_RABBITMQ_URL to a running broker
  conda-forge: none of micromamba, mamba and conda is on PATH
  Docker: docker is not on PATH
  Debian: apt-get is not on PATH`
	if err == nil || err.Error() != want {
		t.Errorf("Start = %v\nwant %s", err, want)
	}
}

func TestVersionMustBeAVersion(t *testing.T) {
	t.Setenv(envVersion, "../4")
	if _, err := requestedVersion(); err == nil || !strings.Contains(err.Error(), envVersion) {
		t.Errorf("requestedVersion = %v, want a complaint about %s", err, envVersion)
	}
}
