package locate

import (
	"fmt"
	"slices"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/config"
)

func TestWhereTheLoginComesFrom(t *testing.T) {
	fromEnvironment := config.Login{Username: "ops", Password: "set"}
	for _, c := range []struct {
		urls      []string
		env, want config.Login
	}{
		{[]string{"http://mq"}, config.Login{}, config.Guest},
		{[]string{"http://mq"}, config.Login{Password: "set"}, config.Login{Username: "guest", Password: "set"}},
		{[]string{"http://mq/#/queues"}, fromEnvironment, fromEnvironment},
		{[]string{"http://me@mq"}, fromEnvironment, config.Login{Username: "me", Password: "set"}},
		{[]string{"http://me:own@mq"}, fromEnvironment, config.Login{Username: "me", Password: "own"}},
		{[]string{"amqp://me:own@mq", "http://mq"}, fromEnvironment, config.Login{Username: "me", Password: "own"}},
		{[]string{"amqp://me:own@mq", "http://me@mq"}, fromEnvironment, config.Login{Username: "me", Password: "own"}},
		{[]string{"amqp://me:own@mq", "http://admin@mq"}, fromEnvironment, config.Login{Username: "admin", Password: "set"}},
	} {
		b, err := Parse(c.urls, c.env)
		if err != nil || b.Management.Login != c.want {
			t.Errorf("%q with %v: got %+v, %v", c.urls, c.env, b.Management, err)
		}
	}
}

func TestAURLReplacesTheConfigsBrokerAndFile(t *testing.T) {
	b, err := Parse([]string{"amqps://me:hunter2@mq/%2F"}, config.Login{})
	if err != nil {
		t.Fatal(err)
	}
	s := b.Source(config.Source{Definitions: "old.json", Management: &management.Options{URL: "http://old"}, Vhosts: []string{"old"}, AcceptLimits: true})
	if s.Definitions != "" || s.Management != nil || !slices.Equal(s.Vhosts, []string{"/"}) || !s.AcceptLimits || s.Prefetch() != 1000 || s.Nodes[0].TLS.ServerName != "mq" {
		t.Errorf("got %+v", s)
	}
	if want := []string{"amqps://me@mq/%2F"}; !slices.Equal(b.Given, want) {
		t.Errorf("it would be repeated as %q", b.Given)
	}
}

func TestGuessesStayOnTheHostAndKeepTLS(t *testing.T) {
	own := []management.Listener{{Protocol: "amqp", Port: 7000}, {Protocol: "http", Port: 15672}, {Protocol: "https", Port: 15671}}
	for _, c := range []struct {
		url       string
		listeners []management.Listener
		want      string
	}{
		{"amqp://mq/shop", nil, "[http://mq:15672]"},
		{"amqp://[::1]:5673", nil, "[http://[::1]:15673]"},
		{"amqp://mq:60000", nil, "[]"},
		{"amqps://mq", nil, "[https://mq:15671 https://mq:443]"},
		{"http://mq:15672", nil, "[amqp://mq:5672]"},
		{"http://mq:15672", own, "[amqp://mq:7000]"},
		{"http://mq:15673", own, "[amqp://mq:5673]"}, // a container's ports are mapped
		{"https://mq:15671", own, "[amqps://mq:5671]"},
		{"https://mq/rabbit", own, "[amqps://mq:5671]"},
	} {
		given, _ := config.ParseAddress(c.url, config.Guest)
		guesses := amqpGuesses(given, c.listeners)
		if given.Is("amqp") {
			guesses = managementGuesses(given)
		}
		if got := fmt.Sprint(guesses); got != c.want {
			t.Errorf("%s: got %s, want %s", c.url, got, c.want)
		}
	}
}
