package amqp10

import (
	"testing"

	"github.com/topicbridge/topicbridge/topicside"
)

func TestAddressesAreReadInEveryForm(t *testing.T) {
	topic := topicside.Destination{Name: "a/b"}
	queue := topicside.Destination{Name: "a/b", Queue: true}
	for _, c := range []struct {
		address    string
		annotation any
		want       topicside.Destination
	}{
		{"a/b", int8(0), queue},
		{"a/b", int8(1), topic},
		{"a/b", int8(2), queue},
		{"a/b", int8(3), topic},
		{"a/b", uint8(1), topic},
		{"a/b", int64(1), topic},
		{"a/b", "1", queue},
		{"a/b", nil, queue},
		{"topic://a/b", nil, topic},
		{"queue://a/b", int8(1), queue},
		{"/queues/a%2Fb", nil, queue},
		{"", int8(0), topicside.Destination{}},
	} {
		if got := parseAddress(c.address, c.annotation); got != c.want {
			t.Errorf("%q with %#v: got %v, want %v", c.address, c.annotation, got, c.want)
		}
	}
}
