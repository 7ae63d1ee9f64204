package amqpside

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhichQueueAShovelFills(t *testing.T) {
	for value, want := range map[string]string{
		`{"dest-uri":"amqp://","dest-queue":"q"}`:                                            "/ q",
		`{"dest-uri":["amqps://u:secret@host/shop"],"dest-queue":"q"}`:                       "shop q",
		`{"dest-uri":"amqp:///%2F","dest-exchange":"","dest-exchange-key":"q"}`:              "/ q",
		`{"dest-uri":"amqp://host?hostname=vhost:shop","dest-address":"/queues/a%20b"}`:      "shop a b",
		`{"src-uri":"amqp://far","src-queue":"q","dest-uri":"amqp://","dest-queue":"q"}`:     "/ q",
		`{"src-uri":"amqp://far","src-queue":"q","dest-uri":"amqp://near","dest-queue":"q"}`: "/ q",
		`{"src-uri":"amqp://","src-queue":"q","dest-uri":"amqp://far","dest-queue":"q"}`:     "",
		`{"dest-uri":"amqp://","dest-exchange":"x","dest-exchange-key":"q"}`:                 "",
		`{"dest-uri":"amqp:///elsewhere","dest-queue":"q"}`:                                  "",
		`{"dest-uri":7,"dest-queue":[]}`:                                                     "",
		`"nonsense"`:                                                                         "",
	} {
		export := `{"vhosts":[{"name":"/"},{"name":"shop"}],"parameters":[{"vhost":"/","component":"shovel","name":"s","value":` + value + `}]}`
		topology, err := ReadDefinitions(strings.NewReader(export), "")
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, v := range topology.Vhosts {
			for queue := range v.Shovelled {
				got += v.Name + " " + queue
			}
		}
		if got != want || len(topology.Vhosts) != 2 || strings.Contains(fmt.Sprint(topology), "secret") {
			t.Errorf("%s: got %q, want %q, in %v", value, got, want, topology)
		}
	}
}
