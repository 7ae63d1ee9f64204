package report

import "testing"

func TestCommandsRepeatTheFlags(t *testing.T) {
	for want, flags := range map[string]Flags{
		"topicbridge status -c topicbridge.hcl":               {Definitions: "d.json"},
		"topicbridge status -c c.hcl":                         {Config: "c.hcl", Definitions: "-"},
		"topicbridge status -c c.hcl -d d.json --vhost 'a b'": {Config: "c.hcl", Definitions: "d.json", Vhosts: []string{"a b"}},
		"topicbridge status -c topicbridge.hcl --vhost shop":  {URLs: []string{"http://me@mq:15672"}, Vhosts: []string{"shop"}},
	} {
		if got := flags.command("status"); got != want {
			t.Errorf("%+v gives %s, want %s", flags, got, want)
		}
	}
}
