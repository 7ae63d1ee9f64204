//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

// These declare and read the topology of a world's vhost.

func (w *world) exchange(name, kind string, arguments amqp.Table) {
	w.t.Helper()
	check(w.t, w.channel.ExchangeDeclare(name, kind, true, false, false, false, arguments))
}

func (w *world) queue(name string, arguments amqp.Table) {
	w.t.Helper()
	for _, known := range w.queues {
		if known == name {
			return
		}
	}
	_, err := w.channel.QueueDeclare(name, true, false, false, false, arguments)
	check(w.t, err)
	w.queues = append(w.queues, name)
}

// bind declares the queue too.
func (w *world) bind(exchange, key, queue string, arguments amqp.Table) {
	w.t.Helper()
	w.queue(queue, nil)
	check(w.t, w.channel.QueueBind(queue, key, exchange, false, arguments))
}

func (w *world) unbind(exchange, key, queue string) {
	w.t.Helper()
	check(w.t, w.channel.QueueUnbind(queue, key, exchange, nil))
}

func (w *world) deleteQueue(queue string) {
	w.t.Helper()
	_, err := w.channel.QueueDelete(queue, false, false, false)
	check(w.t, err)
	w.queues = slices.DeleteFunc(slices.Clone(w.queues), func(name string) bool { return name == queue })
}

// api calls the management API, with the vhost after the kind of object.
func (w *world) api(method, kind, rest, body string) []byte {
	w.t.Helper()
	answer, err := w.broker.API(w.t.Context(), method, "/api/"+kind+"/"+url.PathEscape(w.vhost)+rest, []byte(body))
	check(w.t, err)
	return answer
}

func (w *world) policy(name, pattern string, priority int, definition string) {
	w.t.Helper()
	w.api(http.MethodPut, "policies", "/"+name, fmt.Sprintf(`{"pattern":%q,"priority":%d,"apply-to":"all","definition":%s}`, pattern, priority, definition))
}

func (w *world) export() string {
	w.t.Helper()
	return string(w.api(http.MethodGet, "definitions", "", ""))
}

func (w *world) exportTo(path string) {
	w.t.Helper()
	check(w.t, os.WriteFile(path, []byte(w.export()), 0o600))
}

// useExport makes the vhost's definitions, as they are now, the topology.
func (w *world) useExport() (path string) {
	w.t.Helper()
	path = w.writeFile("definitions.json", w.export())
	w.source += fmt.Sprintf("\ndefinitions = %q", path)
	return path
}

// boundKeys returns the keys of a queue's bindings, less the default exchange's.
func (w *world) boundKeys(queue string) (keys []string) {
	w.t.Helper()
	type binding struct {
		Source string
		Key    string `json:"routing_key"`
	}
	for _, b := range decode[[]binding](w.t, w.api(http.MethodGet, "queues", "/"+queue+"/bindings", "")) {
		if b.Source != "" {
			keys = append(keys, b.Key)
		}
	}
	return keys
}

// exchangesNamed returns the arguments of the exchanges whose names start so.
func (w *world) exchangesNamed(prefix string) map[string]amqp.Table {
	w.t.Helper()
	type exchange struct {
		Name      string
		Arguments amqp.Table
	}
	found := map[string]amqp.Table{}
	for _, x := range decode[[]exchange](w.t, w.api(http.MethodGet, "exchanges", "", "")) {
		if strings.HasPrefix(x.Name, prefix) {
			found[x.Name] = x.Arguments
		}
	}
	return found
}

// awaitReading gives a mirrored queue its nth extra binding, and returns that
// key once the tap has it. By then the bridge has read RabbitMQ anew.
func (w *world) awaitReading(queue string, n int) (key string) {
	w.t.Helper()
	key = "extra-" + strconv.Itoa(n)
	w.bind("amq.direct", key, queue, nil)
	w.awaitTapBinding(key, true)
	return key
}
