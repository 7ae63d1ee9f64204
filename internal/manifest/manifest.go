// Package manifest reads a RabbitMQ topology from Kubernetes manifests: the resources of
// the messaging topology operator, and definitions inside a ConfigMap or a Secret.
//
// It gives what the broker would hold once they are applied. Where that depends on
// something that they do not say, it returns an error or records a doubt.
package manifest

import (
	"errors"
	"fmt"

	"github.com/topicbridge/topicbridge/amqpside"
)

// ErrNoTopology is returned for an input that has nothing of RabbitMQ's.
var ErrNoTopology = errors.New("it has no resource of the topology operator, and no definitions in a ConfigMap or Secret")

// File is a stream of YAML documents, or of JSON values.
type File struct {
	Name string
	Text []byte // in UTF-8
	// Namespace, if set, replaces that of every object.
	Namespace string
}

// Read returns the topology that the files declare. Definitions that name no vhost are
// in defaultVhost, as for [amqpside.ReadDefinitions]. Errors name the file and the line.
func Read(files []File, defaultVhost string) (*amqpside.Topology, error) {
	objects, err := parse(files)
	if err != nil {
		return nil, err
	}
	r := &reader{objects: objects}
	if err := r.checkOneCluster(); err != nil {
		return nil, err
	}
	exports, err := r.findDefinitions()
	if err != nil {
		return nil, err
	}
	if len(exports) == 0 && len(objects.resources) == 0 {
		return nil, ErrNoTopology
	}
	if err := r.importDefinitions(exports, defaultVhost); err != nil {
		return nil, err
	}
	if err := r.importResources(); err != nil {
		return nil, err
	}
	r.noteEnvironments()
	r.noteUnread(len(exports) > 0)
	r.topology.Doubts = r.doubts
	return r.topology, nil
}

// reader gathers the topology of one input.
type reader struct {
	objects  *inventory
	importer amqpside.Importer
	// topology is what the finished stages of importResources have declared.
	topology *amqpside.Topology
	doubts   []amqpside.Doubt
}

// doubt records what was assumed of an object.
func (r *reader) doubt(o *object, vhost, format string, args ...any) {
	text := fmt.Sprintf("%s: %s %s", o.at, o, fmt.Sprintf(format, args...))
	r.doubts = append(r.doubts, amqpside.Doubt{Vhost: vhost, Object: o.kind + "/" + o.name, Text: text})
}
