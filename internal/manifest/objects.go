package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

const operatorGroup = "rabbitmq.com"

// object is a Kubernetes object.
type object struct {
	objectKey
	at       position
	node     *yaml.Node
	rendered bool // it came from a cluster
}

type objectKey struct{ kind, namespace, name string }

func (o *object) String() string {
	if o.kind == "" || isSealed([]byte(o.kind)) {
		return "the document"
	}
	return fmt.Sprintf("%s %q", o.kind, o.name)
}

// fields starts a reading of the object.
func (o *object) fields() *mapping { return newMapping(o.node, "", &reading{rendered: o.rendered}) }

// locate names the file and the object in a fault, if there is one.
func (o *object) locate(fault *lineError) error {
	if fault == nil {
		return nil
	}
	return position{o.at.file, fault.line}.errorf("%s: %w", o, fault.err)
}

// inventory holds the objects of an input, in its order.
type inventory struct {
	resources []*object // the operator's
	stores    []*object // ConfigMaps and Secrets
	others    []*object // passed over
	byName    map[objectKey]*object
	// ambiguous holds the names that several objects have.
	ambiguous map[objectKey]bool
}

// add takes in a document, or an item of a List.
func (in *inventory) add(file File, node *yaml.Node) error {
	top := newMapping(node, "", new(reading))
	if top.fault != nil {
		return position{file.Name, top.fault.line}.errorf("%w", top.fault.err)
	}
	metadata := top.open("metadata")
	o := &object{
		objectKey: objectKey{top.peek("kind"), cmp.Or(file.Namespace, metadata.peek("namespace")), metadata.peek("name")},
		at:        position{file.Name, node.Line},
		node:      node,
		rendered:  metadata.peek("uid") != "",
	}
	apiVersion := top.peek("apiVersion")
	group, _, _ := strings.Cut(apiVersion, "/")
	switch {
	case node.Kind == yaml.SequenceNode:
		return in.addAll(file, node.Content)
	case strings.HasSuffix(o.kind, "List") && top.value("items") != nil:
		return in.addAll(file, top.value("items").Content)
	case group == operatorGroup && !slices.Contains(kindsWithoutTopology, o.kind):
		return in.addResource(o, top)
	case group == "v1" && (o.kind == "ConfigMap" || o.kind == "Secret"):
		in.stores = append(in.stores, o)
		in.index(o)
	case group == "kustomize.config.k8s.io":
		return o.at.errorf("%w", errKustomization)
	case top.open("spec").value("rabbitmqClusterReference") != nil && (apiVersion == "" || isOperatorKind(o.kind)):
		return o.at.errorf("%s has the apiVersion %q, and the operator's is %s/v1beta1", o, apiVersion, operatorGroup)
	case slices.ContainsFunc([]string{"queues", "exchanges", "bindings", "policies"}, func(name string) bool { return isJSONList(top.value(name)) }):
		return o.at.errorf("%w", errExportAmongManifests)
	default:
		in.others = append(in.others, o)
	}
	return nil
}

var errExportAmongManifests = errors.New("this is a definitions export: give it to -d by itself, or put it in a ConfigMap")

func isJSONList(node *yaml.Node) bool {
	if node == nil || node.Kind != yaml.SequenceNode || len(node.Content) == 0 {
		return false
	}
	first := node.Content[0]
	return len(first.Content) > 0 && first.Style == yaml.FlowStyle && first.Content[0].Style == yaml.DoubleQuotedStyle
}

func (in *inventory) addAll(file File, nodes []*yaml.Node) error {
	for _, node := range nodes {
		if err := in.add(file, resolve(node)); err != nil {
			return err
		}
	}
	return nil
}

func (in *inventory) addResource(o *object, top *mapping) error {
	if !isOperatorKind(o.kind) {
		return o.at.errorf("the kind %q of %s is not known, and may bear on routing: correct it, or plan from a definitions export", o.kind, operatorGroup)
	}
	if earlier := in.byName[o.objectKey]; earlier != nil && o.name != "" && !sameNode(earlier.fields().value("spec"), top.value("spec")) {
		return o.at.errorf("%s is also at %s, with another spec: if one is a patch, %w", o, earlier.at, errRender)
	}
	in.resources = append(in.resources, o)
	in.index(o)
	return nil
}

func (in *inventory) index(o *object) {
	if earlier := in.byName[o.objectKey]; earlier != nil && !sameNode(earlier.node, o.node) {
		in.ambiguous[o.objectKey] = true
	}
	in.byName[o.objectKey] = o
}

// find gives the object that another refers to by name, or nil if the input has none, or several.
func (in *inventory) find(from *object, kind, name string) *object {
	key := objectKey{kind, from.namespace, name}
	if in.ambiguous[key] {
		return nil
	}
	return in.byName[key]
}

// sameNode compares YAML as it is written, less its layout and comments.
func sameNode(a, b *yaml.Node) bool {
	if a == nil || b == nil {
		return a == b
	}
	a, b = resolve(a), resolve(b)
	return a.ShortTag() == b.ShortTag() && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameNode)
}
