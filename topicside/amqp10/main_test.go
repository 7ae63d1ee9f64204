package amqp10

import (
	"testing"

	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
)

func TestMain(m *testing.M) {
	topotest.SeedProperties()
	m.Run()
}
