package starter

import (
	"fmt"
	"net/url"

	"github.com/topicbridge/topicbridge/internal/config"
)

// The environment variables that a written config takes its passwords from.
const (
	RabbitMQPassword   = "RABBITMQ_PASSWORD"
	managementPassword = "RABBITMQ_MANAGEMENT_PASSWORD"
	targetPassword     = "TARGET_PASSWORD"
	sempPassword       = "SEMP_PASSWORD"
)

// Secret is a password that the config reads from the environment.
type Secret struct {
	Variable string
	// Of is whose password it is. Its own is empty if the user gave none.
	Of config.Address
	// usual serves while the variable is not set. It is one that everybody knows, or "".
	usual string
}

// String is the HCL that reads it.
func (s Secret) String() string {
	if s.usual == "" {
		return fmt.Sprintf("env(%q)", s.Variable)
	}
	return fmt.Sprintf("env(%q, %q)", s.Variable, s.usual)
}

// InURL is the HCL for its address, with the login in it.
func (s Secret) InURL() string {
	return fmt.Sprintf(`"%s://%s:${%s}@%s%s"`, s.Of.Scheme, url.User(s.Of.Username), s, s.Of.Host, s.Of.EscapedPath())
}

// RabbitMQSecret is nil if the config names no RabbitMQ.
func (c *Config) RabbitMQSecret() *Secret {
	if c.RabbitMQ == nil {
		return nil
	}
	s := &Secret{Variable: RabbitMQPassword, Of: *c.RabbitMQ}
	if c.RabbitMQ.Login == config.Guest {
		s.usual = config.Guest.Password
	}
	return s
}

// ManagementSecret is nil unless the management API has a login of its own.
func (c *Config) ManagementSecret() *Secret {
	if c.Management == nil || c.Management.Login == c.RabbitMQ.Login {
		return nil
	}
	return &Secret{Variable: managementPassword, Of: *c.Management}
}

// TargetSecret is that of the bridge's client username.
func (c *Config) TargetSecret() *Secret { return c.onTarget(targetPassword, c.Target) }

// SEMPSecret is that of the target's administrator.
func (c *Config) SEMPSecret() *Secret { return c.onTarget(sempPassword, c.SEMP) }

func (c *Config) onTarget(variable string, of config.Address) *Secret {
	s := &Secret{Variable: variable, Of: of}
	if c.Rehearsal {
		s.usual = "the-sandbox-takes-any"
	}
	return s
}

// Unset lists the secrets for which the environment lacks the right value.
func (c *Config) Unset(lookup func(variable string) (value string, set bool)) (unset []Secret) {
	for _, s := range []*Secret{c.RabbitMQSecret(), c.ManagementSecret(), c.TargetSecret(), c.SEMPSecret()} {
		if s == nil {
			continue
		}
		value, set := lookup(s.Variable)
		missing := !set && s.usual == ""
		another := set && s.Of.Password != "" && value != s.Of.Password
		if missing || another {
			unset = append(unset, *s)
		}
	}
	return unset
}
