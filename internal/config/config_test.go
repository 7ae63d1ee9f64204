package config_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

func load(t *testing.T, text string) (*config.Config, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{"c.hcl": text, "password": "from a file\r\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return config.Load(filepath.Join(dir, "c.hcl"), nil)
}

func TestCredentials(t *testing.T) {
	t.Setenv("PASSWORD", "p/a@s#s:%")
	c, err := load(t, "\ufeff"+`
		source {
		  urls       = ["amqp://bridge:${env("PASSWORD")}@one/%2F", "amqps://two"]
		  username   = env("UNSET", "fallback")
		  password   = file("password")
		  management = "http://one:15672"
		}`)
	if err != nil {
		t.Fatal(err)
	}
	one, two, api := c.Source.Nodes[0], c.Source.Nodes[1], c.Source.Management
	if one.Address != "one:5672" || one.Password != "p/a@s#s:%" || one.TLS != nil || !slices.Equal(c.Source.Vhosts, []string{"/"}) {
		t.Errorf("first node %+v", one)
	}
	if two.Address != "two:5671" || two.Username != "fallback" || two.Password != "from a file" || two.TLS.ServerName != "two" || two.TLS.InsecureSkipVerify {
		t.Errorf("second node %+v", two)
	}
	if api.URL != "http://one:15672" || api.Username != "bridge" || api.Password != one.Password {
		t.Errorf("management %+v", api)
	}
}

func TestTheMoreSpecificBlockWins(t *testing.T) {
	c, err := load(t, `
		vhost "/" {
		  queue "jobs.urgent" { mode = "moved" }
		  queue "jobs.*" { mode = "drain" }
		  queue "typo" { mode = "skip" }
		}
		queue "*" {
		  mode              = "skip"
		  max_subscriptions = 5
		}`)
	if err != nil {
		t.Fatal(err)
	}
	options, unused := c.Options(topotest.Parse(t, "queue jobs.urgent; queue jobs.a/b; queue jobsXa"))
	for name, want := range map[string]mapper.Mode{"jobs.urgent": mapper.Moved, "jobs.a/b": mapper.Drain, "jobsXa": mapper.Skip} {
		if got := options.Vhosts["/"].Queues[name]; got.Mode != want || got.MaxSubscriptions != 5 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	if len(unused) != 1 || !strings.Contains(unused[0].Block, `queue "typo"`) {
		t.Errorf("unused blocks: %v", unused)
	}
}

func TestFaultsNameTheirLineAndShowNoSecret(t *testing.T) {
	t.Setenv("PASSWORD", "s3cret")
	for _, c := range []struct{ line, want string }{
		{`pasword = "s3cret"`, `Did you mean "password"?`},
		{`password = s3cret`, "Variables not allowed"},
		{`password "s3cret"`, "Invalid block definition"},
		{`password: "s3cret"`, "Argument or block definition required"},
		{`password = "s3cret`, "Invalid multi-line string"},
		{`password = s3cret(1)`, "Call to unknown function"},
		{`password = "a%{s3cret}"`, "Invalid template control keyword"},
		{`password = env("UNSET")`, "UNSET is not set"},
		{`password = file("missing")`, "no such file"},
		{`urls = "amqp://u:s3cret@h"`, "list of string required"},
		{`urls = ["amqp://u:s3cret@h:port"]`, "Invalid URL"},
		{`urls = ["amqp://u:s3cret"]`, "Invalid URL"},
		{`urls = ["amqp://u:/s3cret@"]`, "Invalid URL"},
		{`urls = ["u:s3cret@h"]`, "Invalid URL"},
		{`urls = ["http://u:${env("PASSWORD")}@h"]`, "Invalid URL"},
		{`management = "amqp://u:s3@cr/et@h"`, "Invalid URL"},
		{`prefetch = 0`, "from 1 to 65535"},
		{`max_memory = 256`, "from 1MiB to 1TiB"},
		{`max_memory = "256M"`, "Invalid size"},
		{`max_memory = "-1GiB"`, "Invalid size"},
		{`max_memory = "0"`, "Invalid size"},
		{`max_memory = ""`, "Invalid size"},
		{`max_memory = "99999999999999999999GiB"`, "Invalid size"},
		{`tls { ca_file = "password" }`, "no PEM certificate"},
	} {
		_, err := load(t, "source {\n  "+c.line+"\n}\n")
		if err == nil {
			t.Errorf("%s: accepted", c.line)
		} else if text := err.Error(); !strings.Contains(text, c.want) || !strings.Contains(text, "c.hcl line 2") ||
			strings.Contains(text, "s3") || strings.Count(text, "Error:") != 1 {
			t.Errorf("%s: want one error with %q, got\n%s", c.line, c.want, text)
		}
	}
}

func TestASecretIsMaskedOnEachOfItsLines(t *testing.T) {
	for _, value := range []string{"\n\"s3cret\"", "<<EOT\ns3cret${\nEOT", "env(\"A\",\n\"s3cret\", 3)"} {
		if _, err := load(t, "source {\npassword = "+value+"\n}\n"); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: got %v", value, err)
		}
	}
	for _, next := range []string{"prefetch = 0", "tsl {\n}", "prefetch 7"} {
		_, err := load(t, "source {\npassword = \"s3cret\"\n"+next+"\n}\n")
		if line, _, _ := strings.Cut(next, "\n"); err == nil || !strings.Contains(err.Error(), line) {
			t.Errorf("%q is not shown after a password: %v", next, err)
		}
	}
}

func TestAPasswordIsNotTakenForAPageOfTheManagementUI(t *testing.T) {
	for _, password := range []string{"#/x", "1234#/x", "p@ss#/x"} {
		a, valid := config.ParseAddress("http://me:"+password+"@mq:15672/#/queues", config.Login{})
		if !valid || a.String() != "http://mq:15672" || a.Password != password {
			t.Errorf("%s: got %s with %+v", password, a, a.Login)
		}
	}
}

func TestOnlyWhatMayBeASecretIsMasked(t *testing.T) {
	for line, shown := range map[string]bool{
		`replies = true`: true, `replys = true`: true, `answer = false`: true, `mirror_quota_mb = 10`: true, `max_memroy = "1GiB"`: true,
		`delays = "replaced"`: true, `secret = env("X")`: true,
		`pwd = "hunter2"`: false, `passwd = 1234`: false, `pasword = "true"`: false, `api_key = "hunter2"`: false, `auth = "hunter2"`: false,
	} {
		_, err := load(t, "naming {\n  "+line+"\n}\n")
		if err == nil || strings.Contains(err.Error(), line) != shown {
			t.Errorf("%s: shown should be %v in\n%v", line, shown, err)
		}
	}
}

func TestAManagementURLMayComeFromABrowser(t *testing.T) {
	for text, want := range map[string]string{
		"http://me:pw@mq:15672/#/queues":                 "http://mq:15672",
		"http://me:pw@mq:15672#/":                        "http://mq:15672",
		"https://me:pw@mq/rabbit/index.html#/queues/%2F": "https://mq/rabbit",
		"http://me:pw@mq:15672/#/nodes/rabbit@other":     "http://mq:15672",
		"http://me:p#/w@mq:15672":                        "http://mq:15672",
	} {
		a, valid := config.ParseAddress(text, config.Login{})
		if !valid || a.String() != want || a.Username != "me" || strings.ReplaceAll(a.Password, "#/", "") != "pw" {
			t.Errorf("%s: got %s with %+v", text, a, a.Login)
		}
	}
}

func TestEveryKindOfLineEnd(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		c, err := load(t, strings.Join([]string{"# a comment", "source {", "prefetch = 7", "}"}, end))
		if err != nil || c.Source.Prefetch() != 7 {
			t.Errorf("%q: got %+v, %v", end, c, err)
		}
	}
}

func TestMaxMemoryReachesBothBrokers(t *testing.T) {
	for line, want := range map[string]int64{
		``: 256 << 20, `max_memory = "64MiB"`: 64 << 20, `max_memory = "1.5 GB"`: 1_500_000_000, `max_memory = 2000000`: 2_000_000,
	} {
		c, err := load(t, "source {\n"+line+"\n}\ntarget {}")
		if err != nil {
			t.Fatal(err)
		}
		if source, target := c.Source.Tap("/", "").MaxMemory, c.Target("/").AMQP.MaxMemory; source != want || target != want {
			t.Errorf("%s: got %d and %d", line, source, target)
		}
	}
}

func TestAVhostsTargetInheritsWhatToProvision(t *testing.T) {
	c, err := load(t, `
		target {
		  users           = false
		  mirror_quota_mb = 50
		}
		vhost "inherits" {
		  target { vpn = "a" }
		}
		vhost "overrides" {
		  target {
		    users           = true
		    mirror_quota_mb = 7
		  }
		}`)
	if err != nil {
		t.Fatal(err)
	}
	if got := c.Target("inherits"); !got.LeavesUsersOut() || got.MirrorQuota != 50 {
		t.Errorf("it inherits %+v", got)
	}
	if got := c.Target("overrides"); got.LeavesUsersOut() || got.MirrorQuota != 7 {
		t.Errorf("it overrides with %+v", got)
	}
	c.LeaveUsersOut()
	if !c.Target("overrides").LeavesUsersOut() {
		t.Error("the flag does not beat the file")
	}
	if _, err := load(t, "target { mirror_quota_mb = 0 }"); err == nil { // it would keep one message
		t.Error("a quota of 0 is accepted")
	}
}
