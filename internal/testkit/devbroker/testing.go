package devbroker

import (
	"errors"
	"fmt"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/testkit/need"
)

var throwawayNode = need.Thing{Name: "a throwaway RabbitMQ", Advice: "Install micromamba, Docker or rabbitmq-server."}

// StartFor is [Start] for a broker that lasts as long as the test. The test is left out on a
// machine that cannot run one, such as one that has only the broker in the environment.
func StartFor(t testing.TB, o Options) *Broker {
	t.Helper()
	b, err := Start(t.Context(), o)
	skipIfNoNode(t, err)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

func skipIfNoNode(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, errNoNode) {
		throwawayNode.Missing(t, err)
	}
}

// NeedVersion leaves the test out if the broker is older.
func (b *Broker) NeedVersion(t testing.TB, major, minor int) {
	t.Helper()
	if (&amqpside.Vhost{BrokerVersion: b.Version}).OlderThan(major, minor) {
		newer := need.Thing{
			Name:   fmt.Sprintf("RabbitMQ %d.%d", major, minor),
			Advice: "Install micromamba or Docker, and run make test RABBITMQ_VERSION=" + defaultVersion + ".",
		}
		newer.Missing(t, fmt.Errorf("the broker is %s", b.Version))
	}
}
