package assumptions

import (
	"crypto/rand"
	"slices"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

var logins = []assumption{{
	id:          "acl-refuses",
	claim:       "A message that an ACL forbids is refused",
	try:         tryACLRefuses,
	consequence: "Messages to topics that the bridge's ACL profile forbids are lost.",
	fix:         "Let the bridge's ACL profile publish to every topic.",
}, {
	id:          "profile-refuses",
	claim:       "A client whose profile does not allow guaranteed sending is refused",
	try:         tryProfileRefuses,
	reliance:    noPlan,
	consequence: "None while the bridge's client profile allows it. If someone takes that away, messages are lost.",
	fix:         "Give the bridge a client profile of its own, and stop the bridge before you change that.",
}}

// bridgeUser reads the client username that the bridge acts as.
func (t *trial) bridgeUser() semp.Object {
	if t.over() {
		return nil
	}
	_, user, err := target.ReadUsername(t.ctx, t.client, t.broker.VPN, config.UsernameOf(t.broker.AMQP.Nodes[0]))
	t.did("read the bridge's client username", err)
	return user
}

// mayPublishAll reports whether a username's ACL profile is sure to forbid no topic.
func (t *trial) mayPublishAll(vpn, user semp.Object) bool {
	path := t.vpn.path(semp.Config, target.ACLProfile, text(user, "aclProfileName"))
	byDefault := text(t.get("the bridge's ACL profile", path), "publishTopicDefaultAction")
	exceptions := t.list("the topics of the bridge's ACL profile", path.Join(target.PublishException.Collection))
	// LDAP may give the bridge another profile.
	return !t.over() && byDefault == "allow" && len(exceptions) == 0 && vpn["authorizationType"] != "ldap"
}

// needOwnLogins ends the trial if a scratch username could not log in.
func (t *trial) needOwnLogins(vpn semp.Object) {
	if kind := text(vpn, "authenticationBasicType"); kind != "internal" && kind != "none" || vpn["authenticationBasicEnabled"] == false {
		t.end(notChecked("Run doctor on a Message VPN of the same broker that has internal authentication.",
			"the Message VPN does not check passwords itself, so a scratch username could not log in"))
	}
}

// actAsNewUser makes a username that may publish to the topic "a" alone, and has the trial send as that.
func (t *trial) actAsNewUser(short, clientProfile string) {
	name, password := t.loginName(short), rand.Text()
	t.create(object{target.ACLProfile, name}, semp.Object{
		"clientConnectDefaultAction": "allow", "publishTopicDefaultAction": "disallow", "subscribeTopicDefaultAction": "disallow",
	})
	if !t.over() {
		exceptions := t.vpn.path(semp.Config, target.ACLProfile, name).Join(target.PublishException.Collection)
		ids := target.PublishException.IDs
		t.did("allow a topic", t.client.Create(t.ctx, exceptions, semp.Object{ids[0]: "smf", ids[1]: t.topic("a").Name}))
	}
	t.create(object{target.ClientUsername, name}, semp.Object{
		"enabled": true, "password": password, "aclProfileName": name, "clientProfileName": clientProfile,
	})
	t.login.Nodes = slices.Clone(t.login.Nodes)
	for i := range t.login.Nodes {
		t.login.Nodes[i].Username, t.login.Nodes[i].Password = name, password
	}
}

// expectNotLost judges a forbidden message that the broker has accepted.
func (t *trial) expectNotLost() {
	t.closePublisher()
	t.login = t.broker.AMQP
	if slices.Contains(labelsOf(t.take("q")), "forbidden") {
		t.end(notChecked("", "the forbidden message was delivered, so the broker did not hold the scratch username to its profiles"))
	}
	t.fail("the forbidden message was accepted, and reached no queue")
}

func tryACLRefuses(t *trial) {
	vpn, user := t.get("the Message VPN", t.vpn.in(semp.Config)), t.bridgeUser()
	if t.mayPublishAll(vpn, user) {
		t.spared = "None while the bridge's ACL profile lets it publish to every topic."
	}
	t.needOwnLogins(vpn)
	t.actAsNewUser("acl", text(user, "clientProfileName"))
	t.addQueue("q", nil, "*")
	t.publish("a")
	if t.offerUnwelcome(t.topic("b"), labelled("forbidden", nil)).accepted {
		t.expectNotLost()
	}
}

func tryProfileRefuses(t *trial) {
	const maySend = "allowGuaranteedMsgSendEnabled"
	t.needOwnLogins(t.get("the Message VPN", t.vpn.in(semp.Config)))
	profile := object{target.ClientProfile, t.loginName("profile")}
	t.create(profile, semp.Object{maySend: true, "allowGuaranteedMsgReceiveEnabled": true})
	if t.verdict.fix == fixRights {
		t.verdict.fix = "Making a client profile takes global access: run doctor once as a SEMP user with mesh-manager or more."
	}
	t.actAsNewUser("profile", profile.name)
	t.addQueue("q", nil, "a")
	t.publish("a")
	t.closePublisher()
	t.update(t.vpn.path(semp.Config, profile.kind, profile.name), semp.Object{maySend: false})
	if t.over() {
		return
	}
	publisher, err := amqp10.DialPublisher(t.ctx, t.login)
	t.transcript.addOutcome("connect without guaranteed sending", "attached", err)
	if err != nil {
		t.dial() // the broker is still there for others
		return
	}
	t.publisher = publisher
	if t.offerUnwelcome(t.topic("a"), labelled("forbidden", nil)).accepted {
		t.expectNotLost()
	}
}
