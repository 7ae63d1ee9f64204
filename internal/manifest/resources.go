package manifest

import (
	"cmp"

	"github.com/topicbridge/topicbridge/amqpside"
)

// resource is an object of the operator's while it is read.
type resource struct {
	*object
	spec *mapping
}

func (res resource) vhost() string { return cmp.Or(res.spec.text("vhost"), "/") }

// named makes an item of which a vhost has one by that name.
func named(section, vhost, name string, fields amqpside.Table) item {
	fields["name"] = name
	return item{itemKey{section, vhost, name}, fields}
}

// kinds turns each kind of resource into items of a definitions export.
var kinds = map[string]func(*reader, resource) []item{
	"Vhost":           (*reader).vhost,
	"Exchange":        (*reader).exchange,
	"Queue":           (*reader).queue,
	"Binding":         (*reader).binding,
	"SuperStream":     (*reader).superStream,
	"Policy":          (*reader).policy,
	"OperatorPolicy":  (*reader).operatorPolicy,
	"Shovel":          (*reader).shovel,
	"Federation":      (*reader).federation,
	"User":            (*reader).user,
	"Permission":      (*reader).permission,
	"TopicPermission": (*reader).topicPermission,
}

var kindsWithoutTopology = []string{"RabbitmqCluster", "SchemaReplication"}

func isOperatorKind(kind string) bool { return kinds[kind] != nil }

// importResources imports the operator's resources, on top of any definitions.
func (r *reader) importResources() error {
	declared := declarations{places: map[itemKey]int{}}
	// What a binding or a shovel means depends on what else there is.
	for _, stage := range []func(kind string) bool{
		func(kind string) bool { return kind != "Binding" && kind != "Shovel" },
		func(kind string) bool { return kind == "Binding" },
		func(kind string) bool { return kind == "Shovel" },
	} {
		imported := len(declared.list)
		for _, o := range r.objects.resources {
			if !stage(o.kind) {
				continue
			}
			if err := r.readResource(o, &declared); err != nil {
				return err
			}
		}
		for _, d := range declared.list[imported:] {
			if err := d.importInto(&r.importer); err != nil {
				return err
			}
		}
		r.topology = r.importer.Topology()
	}
	return nil
}

func (r *reader) readResource(o *object, declared *declarations) error {
	top := o.fields()
	top.ignore("apiVersion", "kind", "metadata", "status")
	spec := top.closed("spec")
	spec.ignore("deletionPolicy")
	r.clusterOf(o, spec)
	items := kinds[o.kind](r, resource{o, spec})
	// A misspelt field is the likely cause of one that is missing.
	if unknown := top.unknownField(); unknown != nil {
		return o.locate(unknown)
	}
	if top.fault != nil {
		return o.locate(top.fault)
	}
	if trouble := troubleOf(o); trouble != "" {
		r.doubt(o, spec.peek("vhost"), "is planned as it is written, but %s", trouble)
	}
	for _, item := range items {
		if err := r.declare(declared, declaration{item, o}); err != nil {
			return err
		}
	}
	return nil
}

// troubleOf says why the broker may lack what a resource from a cluster declares, or gives "".
func troubleOf(o *object) string {
	top := o.fields()
	if top.open("metadata").peek("deletionTimestamp") != "" {
		return "it is being deleted"
	}
	for _, node := range top.open("status").list("conditions") {
		condition := newMapping(node, "", top.reading)
		if condition.peek("type") == "Ready" && condition.peek("status") == "False" {
			return "its status says that the operator could not apply it"
		}
	}
	return ""
}
