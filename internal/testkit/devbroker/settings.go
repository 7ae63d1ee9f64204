package devbroker

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
)

const (
	configFile  = "rabbitmq.conf"
	pluginsFile = "enabled_plugins"
)

// 3.x needs rabbitmq_amqp1_0 to speak AMQP 1.0; 4.x keeps it as a plugin that does nothing.
const enabledPlugins = "[rabbitmq_management,rabbitmq_shovel,rabbitmq_shovel_management,rabbitmq_federation," +
	"rabbitmq_consistent_hash_exchange,rabbitmq_event_exchange,rabbitmq_amqp1_0].\n"

// The statistics interval is short because tests poll the management API for queue depths. The
// timeouts are long because a busy machine can take over a minute to delete a vhost.
const configTemplate = `listeners.tcp.default = %[1]s:%[2]d
management.tcp.ip = %[1]s
management.tcp.port = %[3]d
default_user = %[4]s
default_pass = %[5]s
collect_statistics_interval = 500
handshake_timeout = 60000
ssl_handshake_timeout = 60000
management.tcp.request_timeout = 60000
management.tcp.idle_timeout = 300000
management.tcp.inactivity_timeout = 300000
log.console = true
log.file = false
%[6]s
`

// Spinning schedulers would take the cores that the tests need.
const noBusyWait = "+sbwt none +sbwtdcpu none +sbwtdio none"

// settings is what a throwaway node is told, however it runs.
type settings struct {
	user, password           string
	amqpPort, managementPort int
	extraConfig              string
}

func newSettings(extraConfig string) (settings, error) {
	amqpPort, amqpErr := FreePort()
	managementPort, managementErr := FreePort()
	return settings{
		user:           "dev",
		password:       rand.Text(),
		amqpPort:       amqpPort,
		managementPort: managementPort,
		extraConfig:    extraConfig,
	}, errors.Join(amqpErr, managementErr)
}

func (s settings) url(scheme string, port int) string {
	u := url.URL{Scheme: scheme, User: url.UserPassword(s.user, s.password), Host: loopback(port)}
	return u.String()
}

// write puts configFile and pluginsFile in dir. They are readable by all, for the sake of a
// container's user; dir itself keeps the password private.
func (s settings) write(dir, listenIP string) error {
	config := fmt.Sprintf(configTemplate, listenIP, s.amqpPort, s.managementPort, s.user, s.password, s.extraConfig)
	return errors.Join(
		os.WriteFile(filepath.Join(dir, configFile), []byte(config), 0o644),
		os.WriteFile(filepath.Join(dir, pluginsFile), []byte(enabledPlugins), 0o644),
	)
}
