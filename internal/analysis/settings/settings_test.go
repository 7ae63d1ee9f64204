package settings_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

func TestEachSettingBecomesAnAttributeOrAFinding(t *testing.T) {
	const quorum, dlx = `"x-queue-type":"quorum",`, `"x-dead-letter-exchange":"dlx"`
	const wait = `; fanout dlx; dlx - -> wait; queue wait {"x-message-ttl":15000,"x-dead-letter-exchange":`
	for _, c := range []struct{ arguments, rest, moved, mirrored, codes string }{
		{``, "", "accessType=non-exclusive maxTtl=0", "", ""},
		{`"x-message-ttl":"1500"`, "", "maxTtl=2", "maxTtl=2", "setting-rounded"},
		{`"x-message-ttl":0`, "", "maxTtl=1", "", "setting-rounded"},
		{`"x-message-ttl":"soon"`, "", "maxTtl=0", "", "unmapped-setting"},
		{`"x-single-active-consumer":"true","x-max-priority":10`, "", "accessType=exclusive respectMsgPriorityEnabled=true", "accessType=exclusive", "setting-out-of-range"},
		{quorum + `"x-delivery-limit":5`, "", "maxRedeliveryCount=5", "maxRedeliveryCount=0", "quorum-queue"},
		{quorum + `"x-delivery-limit":0`, "", "redeliveryEnabled=false", "redeliveryEnabled=true", "quorum-queue"},
		{quorum + `"x-delivery-limit":1000`, "", "maxRedeliveryCount=<nil>", "", "quorum-queue setting-out-of-range"},
		{`"x-max-length-bytes":10,"x-overflow":"reject-publish"`, "", "maxMsgSpoolUsage=1", "maxMsgSpoolUsage=5000", "setting-rounded"},
		{`"x-max-length":10`, "", "", "", "max-length overflow"},
		{`"x-expires":1,"x-queue-mode":"lazy","x-mine":1,"ttl":1`, "", "", "", "queue-lifetime storage-setting unmapped-setting unmapped-setting"},
		{`"x-queue-type":"stream"`, "", "", "", "stream"},
		{dlx, "; fanout dlx; dlx - -> dead*", "deadMsgQueue=dead_-", "deadMsgQueue=#DEAD_MSG_QUEUE", ""},
		{dlx, "; topic dlx; amq.topic a.* -> q; dlx a.# -> dead; dlx b.# -> other", "deadMsgQueue=dead", "", ""},
		{dlx + `,"x-dead-letter-routing-key":"k"`, `; direct dlx {"alternate-exchange":"amq.fanout"}; amq.fanout - -> dead`, "deadMsgQueue=dead", "", ""},
		{dlx + `,"x-message-ttl":1000`, "; topic dlx; amq.topic a.* -> q; dlx a.b -> dead", "maxTtl=0 respectTtlEnabled=false", "maxTtl=1", "dead-lettering"},
		{dlx, "; fanout dlx; dlx - -> one; dlx - -> two", "deadMsgQueue=<nil>", "", "dead-lettering"},
		{dlx, `; headers dlx; dlx - -> dead {"h":1}`, "deadMsgQueue=<nil>", "", "dead-lettering"},
		{dlx, "", "", "", "dead-letters-dropped"},
		{dlx + `,"x-dead-letter-routing-key":"q"`, wait + `""}`, "redeliveryDelayEnabled=<nil> respectTtlEnabled=false deadMsgQueue=<nil>", "redeliveryDelayEnabled=<nil>", "retry-loop"},
		{dlx, wait + `"amq.topic"}; amq.topic a.* -> q`, "redeliveryDelayEnabled=<nil> respectTtlEnabled=false", "", "retry-loop"},
		{dlx, wait + `"amq.topic"}; amq.topic a.* -> q; amq.topic *.b -> other`, "deadMsgQueue=wait", "", ""},
	} {
		for mode, want := range map[mapper.Mode]string{mapper.Moved: c.moved, mapper.Mirror: c.mirrored} {
			options := mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{"q": {Mode: mode}}}
			plan, err := mapper.NewPlan(topotest.Parse(t, "queue q {"+c.arguments+"}"+c.rest), mapper.Options{Vhosts: map[string]mapper.VhostOptions{"/": options}})
			if err != nil {
				t.Fatal(err)
			}
			twins, found := settings.Map(plan.Vhosts[0])
			i := slices.IndexFunc(plan.Vhosts[0].Queues, func(q mapper.QueuePlan) bool { return q.Name == "q" })
			for _, pair := range strings.Fields(want) {
				name, value, _ := strings.Cut(pair, "=")
				if got := fmt.Sprint(twins[i].Attributes[name]); got != value && (value != "dead_-" || !strings.HasPrefix(got, value)) {
					t.Errorf("%s%s, %s: %s is %s, want %s", c.arguments, c.rest, mode, name, got, value)
				}
			}
			var codes []string
			for _, f := range found {
				if f.Object == "q" {
					codes = append(codes, f.Code)
				}
			}
			if slices.Sort(codes); strings.Join(codes, " ") != c.codes || len(twins[i].Rows) != len(plan.Vhosts[0].Source.Queues[i].Arguments) {
				t.Errorf("%s%s, %s: findings %s, rows %+v", c.arguments, c.rest, mode, codes, twins[i].Rows)
			}
		}
	}
}
