package mapper_test

import (
	"testing"

	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
)

func TestMain(m *testing.M) {
	topotest.SeedProperties()
	m.Run()
}
