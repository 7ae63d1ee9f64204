package config

import (
	"strings"
	"testing"
)

const serviceBlocks = `
service "billing" {
  users       = ["billing"]
  connections = ["invoice-*"]
  queues      = ["invoices", "jobs"]
}
service "pdf" {
  connections = ["invoice-pdf"]
  queues      = ["jobs"]
}
service "rest" {
  users       = ["*"]
  connections = ["batch*"]
  queues      = ["*"]
}
vhost "eu" {
  service "billing-eu" { users = ["billing"] }
}`

func TestTheClosestServiceBlockNamesAClient(t *testing.T) {
	c := parseText(t, serviceBlocks)
	for _, tc := range []struct{ vhost, user, connection, want string }{
		{"/", "billing", "", "billing"},
		{"eu", "billing", "", "billing-eu"},
		{"/", "app", "invoice-7", "billing"},
		{"/", "billing", "invoice-pdf", "pdf"},
		{"/", "billing", "batch", "rest"},
		{"/", "app", "other", "rest"},
		{"/", "", "", ""},
	} {
		if got := c.ServiceOfClient(tc.vhost, tc.user, tc.connection); got != tc.want {
			t.Errorf("%+v: got %q", tc, got)
		}
	}
}

func TestAQueueBelongsToAllThatNameItAndElseToGlobs(t *testing.T) {
	c := parseText(t, serviceBlocks)
	for queue, want := range map[string]string{"invoices": "billing", "jobs": "billing pdf", "mail": "rest"} {
		if got := strings.Join(c.ServicesOfQueue("/", queue), " "); got != want {
			t.Errorf("%s: got %q, want %q", queue, got, want)
		}
	}
}

func TestAServiceBlockNeedsANameAndSomethingToMatch(t *testing.T) {
	for text, want := range map[string]string{`service "a" {}`: "Empty service", `service " " { users = ["a"] }`: "Missing name"} {
		c := new(checker)
		c.parse("test.hcl", []byte(text))
		if !c.problems.HasErrors() || c.problems[0].Summary != want {
			t.Errorf("%s: got %v, want %s", text, c.problems, want)
		}
	}
}
