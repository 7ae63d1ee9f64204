//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/internal/sandbox"
)

// login is an application on the target, with a username of its own.
type login struct {
	t       testing.TB
	session *goamqp.Session
}

// enforceLogins gives the world a sandbox that checks passwords, with a username for the bridge.
func (w *world) enforceLogins() {
	w.t.Helper()
	w.useSandbox(sandbox.Options{CheckLogins: true})
	w.semp(http.MethodPatch, "/config/msgVpns/default", `{"authenticationBasicType":"internal"}`)
	w.semp(http.MethodPost, "/config/msgVpns/default/clientUsernames", `{"clientUsername":"bridge","password":"target-secret","enabled":true}`)
}

// logIn gives a planned username a password, as an operator would, and connects with it.
func (w *world) logIn(username string) (login, error) {
	w.t.Helper()
	w.semp(http.MethodPatch, "/config/msgVpns/default/clientUsernames/"+url.PathEscape(username), `{"password":"secret","enabled":true}`)
	_, session, err := dialAMQP10(w.t, w.sandbox.AMQPAddr(), goamqp.ConnOptions{SASLType: goamqp.SASLTypePlain(username, "secret")})
	return login{w.t, session}, err
}

func (l login) send(address, body string) error {
	sender, err := l.session.NewSender(l.t.Context(), address, nil)
	if err != nil {
		return err
	}
	message := goamqp.NewMessage([]byte(body))
	message.Header = &goamqp.MessageHeader{Durable: true}
	return sender.Send(l.t.Context(), message, nil)
}

// consume binds to a queue, takes that many messages, and lets go of it.
func (l login) consume(queue string, count int) (bodies []string, err error) {
	receiver, err := l.session.NewReceiver(l.t.Context(), "queue://"+queue, nil)
	if err != nil {
		return nil, err
	}
	bodies = twinBodies(accept(l.t, receiver, count))
	return bodies, receiver.Close(l.t.Context())
}

func TestVhostsMergeIntoOneVPNAndTheirUsersStayApart(t *testing.T) {
	t.Parallel()
	shop, bank := newWorld(t), newWorld(t)
	shopUser, bankUser := "shop/"+shop.vhost, "bank/"+bank.vhost
	for _, w := range []*world{shop, bank} {
		w.addUser(w.vhost)
		w.exchange("orders", "topic", nil)
		w.bind("orders", "order.*", "billing", nil)
		w.bind("orders", "*.paid", "news", nil)
	}
	w := shop
	w.enforceLogins()
	w.sourceURL, w.source = w.broker.URL, fmt.Sprintf("vhosts = [%q, %q]", shop.vhost, bank.vhost)
	rules := func(inShop, inBank string) string {
		return fmt.Sprintf(`
			exchange "orders" {
			  key    = "{noun}.{verb}"
			  topic  = "{verb}/v1/{noun}"
			  return = true
			}
			vhost %q {
			  naming { root = "shop" }
			  queue "billing" { twin = "q.billing" }
			  %s
			}
			vhost %q {
			  naming { root = "bank" }
			  %s
			}`, shop.vhost, inShop, bank.vhost, inBank)
	}
	owner := func(queue, username string) string { return fmt.Sprintf("queue %q { owner = %q }\n", queue, username) }

	// The shop's user could read the bank's open twins, so it is kept out.
	w.rules = rules(owner("*", shop.vhost), "")
	w.cli("plan").expect(0, "owner-not-planned", shopUser)
	w.cli("apply", "--yes").expect(0)
	if _, err := w.logIn(shopUser); err == nil {
		t.Fatal("the shop's user connects while the bank's twins are open")
	}

	inShop, inBank := owner("*", shopUser)+owner("news", "*"), owner("*", bankUser)
	w.rules = rules(inShop, inBank)
	w.cli("apply", "--yes").expect(0)
	w.cli("apply", "--yes", "--vhost", shop.vhost).expect(0) // it sees half of the VPN, and shuts nobody out
	bridge := w.bridge()
	bridge.awaitLog("msg=bridging", 2)
	atShop, err := w.logIn(shopUser)
	check(t, err)
	atBank, err := w.logIn(bankUser)
	check(t, err)

	for _, c := range []struct {
		who          login
		from         *world
		topic, twin  string
		foreignQueue string
	}{
		{atShop, shop, "shop/new/v1/order", "q.billing", "bank/topicbridge.return"},
		{atBank, bank, "bank/new/v1/order", "bank/billing", "shop/topicbridge.return"},
	} {
		other := map[login]login{atShop: atBank, atBank: atShop}[c.who]
		for _, address := range []string{"topic://" + c.topic, "queue://" + c.twin} {
			check(t, c.who.send(address, address))
			if other.send(address, "foreign") == nil {
				t.Errorf("the other vhost's user may send to %s", address)
			}
		}
		c.from.publish(text("orders", "order.new", "bridged"))
		got, err := c.who.consume(c.twin, 3)
		if want := []string{"topic://" + c.topic, "queue://" + c.twin, "bridged"}; err != nil || !slices.Equal(got, want) {
			t.Errorf("%s has %q (%v), want %q", c.twin, got, err, want)
		}
		eventually(t, "the return of what was sent on the target", func() bool { return c.from.depth("billing") == 3 })
		if _, err := other.consume(c.twin, 0); err == nil {
			t.Errorf("the other vhost's user may consume from %s", c.twin)
		}
		if _, err := c.who.consume(c.foreignQueue, 0); err == nil {
			t.Errorf("the other vhost's user may consume from %s", c.foreignQueue)
		}
	}
	_, err = atShop.consume("shop/news", 0)
	check(t, err)

	// A rollback has to read a twin that is not the bridge's.
	shop.take("billing")
	w.rules = rules(inShop+`queue "billing" { mode = "drain" }`, inBank)
	w.cli("cutover", "--yes").expect(0)
	shop.publish(text("orders", "order.new", "original"))
	w.awaitTwin("q.billing", 1)
	w.rules = rules(inShop, inBank)
	w.cli("cutover", "--yes", "--timeout", (patience / 2).String()).expect(0)
	if got := bodies(shop.take("billing")); !slices.Equal(got, []string{"original"}) {
		t.Errorf("after the rollback the legacy queue has %q", got)
	}
	w.assertAttribute(twinPath("q.billing"), "owner", shopUser)
	bridge.stop()
}
