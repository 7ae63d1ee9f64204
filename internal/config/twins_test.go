package config_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
)

func TestTwinNamesAreCheckedAtLoad(t *testing.T) {
	twin := func(queue, name string) string { return `queue "` + queue + `" { twin = "` + name + "\" }\n" }
	vhost := func(name, vpn, blocks string) string {
		return `vhost "` + name + "\" {\ntarget { vpn = \"" + vpn + "\" }\nnaming { root = \"" + name + "\" }\n" + blocks + "}\n"
	}
	for text, want := range map[string]string{
		twin("a", ""):                     "no legal name",
		twin("a", "q*"):                   "no legal name",
		twin("a", "q//r"):                 "no legal name",
		twin("a", "x/topicbridge.return"): "the bridge's own queues",
		twin("a", "topicbridge-doctor/1"): "the bridge's own queues",
		twin("a.*", "q"):                  "can match several queues",
		twin("a", "q") + twin("b", "q"):   `queue "b" in vhost "*": "q" is also the twin of queue "a"`,

		vhost("x", "v", twin("a", "q")) + vhost("y", "v", twin("b", "q")): `queue "a" in vhost "x": "q" is also the twin of queue "b" in vhost "y"`,
		twin("a", "q") + vhost("x", "v", "") + vhost("y", "v", ""):        `also the twin of queue "a" in vhost "y"`,
		vhost("x", "v", twin("a", "y/b")) + vhost("y", "v", ""):           `under the root of vhost "y"`,

		vhost("x", "v", twin("a", "q")) + vhost("y", "w", twin("b", "q")): "",
		vhost("x", "v", twin("a", "x/b")) + vhost("y", "v", ""):           "",
		twin("a", "b") + twin("b", "a") + twin("c", "topicbridges"):       "",
		twin("a", "q") + twin("a", "r") + twin("b", "q"):                  "",
		"queue \"a*\" {\nliteral = true\ntwin = \"a\"\n}":                 "",
	} {
		_, err := load(t, text)
		switch {
		case want == "" && err != nil:
			t.Errorf("%s: %v", text, err)
		case want != "" && (err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), `twin = "`)):
			t.Errorf("%s: got %v, want %q and the line", text, err, want)
		}
	}
}

func TestATwinNameIsKeptWhileItsQueueIsGone(t *testing.T) {
	c, err := load(t, `queue "billing" { twin = "q.billing" }`)
	if err != nil {
		t.Fatal(err)
	}
	options, _ := c.Options(topotest.Parse(t, "queue q.billing"))
	if got := options.Vhosts["/"].TwinNames; !slices.Equal(got, []string{"q.billing"}) {
		t.Errorf("got %q", got)
	}
}
