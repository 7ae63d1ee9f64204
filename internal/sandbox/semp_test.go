package sandbox_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/sandbox"
)

func TestSEMPDefaults(t *testing.T) {
	r := start(t, sandbox.Options{})
	for path, want := range map[string]attrs{
		"config/msgVpns/x": {"enabled": false, "maxMsgSpoolUsage": 0, "authenticationBasicType": "radius", "maxEndpointCount": 1000},
		vpnPath + "/queues/x": {
			"msgVpnName": "default", "queueName": "x", "ingressEnabled": false, "egressEnabled": false,
			"accessType": "exclusive", "permission": "no-access", "maxMsgSpoolUsage": 5000, "maxMsgSize": 10000000,
			"deadMsgQueue": "#DEAD_MSG_QUEUE", "rejectMsgToSenderOnDiscardBehavior": "when-queue-enabled",
		},
		vpnPath + "/topicEndpoints/x":  {"maxSpoolUsage": 5000, "maxBindCount": 1, "rejectMsgToSenderOnDiscardBehavior": "never"},
		vpnPath + "/clientUsernames/x": {"enabled": false, "aclProfileName": "default"},
		vpnPath + "/clientProfiles/x":  {"allowGuaranteedMsgSendEnabled": false, "maxAmqpLinkCount": 146625},
		vpnPath + "/aclProfiles/x":     {"clientConnectDefaultAction": "disallow", "publishTopicDefaultAction": "disallow"},
	} {
		r.ok("PUT", path, attrs{})
		got := r.get(path)
		for name, value := range want {
			r.equal(path+" "+name, got[name], value)
		}
		r.ok("PUT", path, got) // what it shows, it takes back
		r.ok("DELETE", path, nil)
		r.equal("code after deleting "+path, r.semp("GET", path, nil).Meta.Error.Code, 6)
	}
}

func TestSEMPPatchMergesAndPutResets(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("a/b, 100%+é", attrs{"maxTtl": 5}, "x/>")
	const path = vpnPath + "/queues/a%2Fb%2C%20100%25+%C3%A9"
	const shown = path + "?select=max*l,owner,queueName,-queue*"
	r.ok("PATCH", path, attrs{"owner": "me"})
	r.equal("after PATCH", r.get(shown), attrs{"maxTtl": 5, "owner": "me"})
	r.ok("PUT", path, attrs{"owner": "you"})
	r.equal("after PUT", r.get(shown), attrs{"maxTtl": 0, "owner": "you"})
	r.equal("subscription", r.get(path + "/subscriptions/x%2F%3E")["subscriptionTopic"], "x/>")

	r.ok("POST", vpnPath+"/clientUsernames", attrs{"clientUsername": "u", "password": "secret"})
	r.equal("password", r.get(vpnPath + "/clientUsernames/u")["password"], nil)
}

func TestSEMPErrors(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("q", nil, "a")
	const queues, q = vpnPath + "/queues", vpnPath + "/queues/q"
	tests := []struct {
		method, path string
		body         any
		code         int
	}{
		{"GET", queues + "/missing", nil, 6},
		{"PATCH", queues + "/missing", attrs{}, 6},
		{"DELETE", q + "/subscriptions/b", nil, 6},
		{"GET", "config/msgVpns/missing/queues", nil, 6},
		{"POST", queues + "/missing/subscriptions", attrs{"subscriptionTopic": "a"}, 6},
		{"PUT", vpnPath + "/clientUsernames/u", attrs{"clientProfileName": "missing"}, 6},
		{"GET", monitorPath + "/queues/missing/txFlows", nil, 6},
		{"POST", queues, attrs{"queueName": "q"}, 10},
		{"POST", q + "/subscriptions", attrs{"subscriptionTopic": "a"}, 10},
		{"PATCH", q, attrs{"maxTtl": 1, "selector": "a = 1"}, 11},
		{"PATCH", q, attrs{"maxTtl": "1"}, 11},
		{"PATCH", q, attrs{"maxTtl": 1.5}, 11},
		{"PATCH", q, attrs{"maxTtl": nil}, 11},
		{"PATCH", q, attrs{"maxRedeliveryCount": 256}, 11},
		{"PATCH", q, attrs{"accessType": "shared"}, 11},
		{"PATCH", q, attrs{"queueName": "renamed"}, 11},
		{"POST", queues, attrs{"queueName": "a*"}, 11},
		{"POST", queues, attrs{"queueName": "#a"}, 11},
		{"POST", queues, attrs{"queueName": "a//b"}, 11},
		{"POST", queues, attrs{"queueName": strings.Repeat("x", 201)}, 11},
		{"POST", q + "/subscriptions", attrs{"subscriptionTopic": "a//b"}, 11},
		{"POST", q + "/subscriptions", attrs{"subscriptionTopic": "!"}, 11},
		{"POST", vpnPath + "/clientProfiles", attrs{"clientProfileName": "a.b"}, 11},
		{"GET", queues + "/a,b", nil, 11},
		{"GET", queues + "?count=0", nil, 11},
		{"PUT", q + "/subscriptions/a", attrs{}, 14},
		{"DELETE", queues, nil, 14},
		{"GET", vpnPath + "/bridges", nil, 14},
		{"GET", "config", nil, 14},
		{"GET", queues + "?where=owner==me", nil, 14},
		{"POST", queues, []int{1}, 27},
		{"PATCH", q, attrs{"partitionCount": 2}, 89},
		{"DELETE", vpnPath, nil, 89},
		{"POST", queues, attrs{}, 228},
	}
	for _, test := range tests {
		meta := r.semp(test.method, test.path, test.body).Meta
		if meta.ResponseCode != http.StatusBadRequest || meta.Error.Code != test.code {
			t.Errorf("%s %s %v: HTTP %d code %d, want 400 code %d",
				test.method, test.path, test.body, meta.ResponseCode, meta.Error.Code, test.code)
		}
	}
	r.equal("maxTtl after failed changes", r.get(q)["maxTtl"], 0)

	r.ok("PATCH", vpnPath, attrs{"maxEndpointCount": 1, "maxSubscriptionCount": 1})
	r.equal("code beyond the endpoint limit", r.semp("PUT", queues+"/more", attrs{}).Meta.Error.Code, 135)
	r.equal("code beyond the subscription limit", r.semp("POST", q+"/subscriptions", attrs{"subscriptionTopic": "b"}).Meta.Error.Code, 135)

	response, err := r.http.Get("http://" + r.box.SEMPAddr() + "/SEMP/v2/" + q)
	r.must(err)
	r.must(response.Body.Close())
	r.equal("status without credentials", response.StatusCode, http.StatusUnauthorized)
}

func TestSEMPPaging(t *testing.T) {
	r := start(t, sandbox.Options{MaxEndpoints: 1000})
	var want []string
	for i := range 200 {
		want = append(want, fmt.Sprintf("q/%03d", i))
		r.queue(want[i], nil)
	}
	for query, wantPages := range map[string]int{"select=queueName": 20, "count=70": 3, "count=1000": 2} {
		var got []string
		pages := 0
		for next := vpnPath + "/queues?" + query; next != ""; pages++ {
			answer := r.ok("GET", next, nil)
			for _, queue := range parse[[]struct{ QueueName string }](r, answer.Data) {
				got = append(got, queue.QueueName)
			}
			next = answer.Meta.Paging.NextPageURI
		}
		r.equal("pages with "+query, pages, wantPages)
		r.equal("all queues, in order", slices.Equal(got, want), true)
	}
	cursor := r.ok("GET", vpnPath+"/queues?count=1", nil).Meta.Paging.CursorQuery
	r.ok("DELETE", vpnPath+"/queues/q%2F000", nil)
	answer := r.ok("GET", vpnPath+"/queues?count=1&select=queueName&cursor="+cursor, nil)
	r.equal("page after a deleted queue", string(answer.Data), `[{"queueName":"q/001"}]`)
	r.equal("empty list", string(r.ok("GET", vpnPath+"/topicEndpoints", nil).Data), "[]")
}

func TestMonitorAndDeleteMsgs(t *testing.T) {
	r := start(t, sandbox.Options{})
	r.queue("busy", attrs{"maxDeliveredUnackedMsgsPerFlow": 1})
	r.queue("idle", nil)
	r.publish("busy", "1", "2", "3")
	r.expect(r.receiver("busy", nil), "1")
	r.receiver("busy", nil)
	encoded, err := message("busy", "1").MarshalBinary()
	r.must(err)

	answer := r.ok("GET", monitorPath+"/queues?select=msgSpoolUsage,maxMsgSpoolUsage,txUnackedMsgCount", nil)
	r.equal("data", parse[[]attrs](r, answer.Data), []attrs{
		{"msgSpoolUsage": 3 * len(encoded), "maxMsgSpoolUsage": 5000, "txUnackedMsgCount": 1},
		{"msgSpoolUsage": 0, "maxMsgSpoolUsage": 5000, "txUnackedMsgCount": 0},
	})
	r.equal("collections", string(answer.Collections), `[{"msgs":{"count":3},"txFlows":{"count":2}},{"msgs":{"count":0},"txFlows":{"count":0}}]`)

	answer = r.ok("GET", monitorPath+"/queues/busy/txFlows?count=1&select=activityState", nil)
	r.equal("first flow", string(answer.Data), `[{"activityState":"active-consumer"}]`)
	r.equal("second flow", string(r.ok("GET", answer.Meta.Paging.NextPageURI, nil).Data), `[{"activityState":"inactive"}]`)

	r.ok("PUT", "action/msgVpns/default/queues/busy/deleteMsgs", attrs{})
	r.equal("depth, of the one that a consumer holds", r.depth("busy"), 1)
}
