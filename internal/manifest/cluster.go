package manifest

import (
	"cmp"
	"fmt"
	"path/filepath"
)

// cluster is the broker that a resource refers to: a RabbitmqCluster, or a Secret with an address.
type cluster struct {
	objectKey
	address string // from the Secret, if the input has it
}

func (c cluster) String() string {
	if c.namespace == "" {
		return fmt.Sprintf("%s %q", c.kind, c.name)
	}
	return fmt.Sprintf("%s %q in namespace %q", c.kind, c.name, c.namespace)
}

// mayBe takes a namespace that is left to `kubectl apply` for the same as any.
func (c cluster) mayBe(other cluster) bool {
	if c.address != "" && other.address != "" {
		return c.address == other.address
	}
	sameNamespace := c.namespace == other.namespace || c.namespace == "" || other.namespace == ""
	return c.kind == other.kind && c.name == other.name && sameNamespace
}

func (r *reader) clusterOf(o *object, spec *mapping) cluster {
	reference := spec.closed("rabbitmqClusterReference")
	name, namespace := reference.text("name"), reference.text("namespace")
	if secret := reference.closed("connectionSecret").text("name"); secret != "" {
		return cluster{objectKey{"the broker of Secret", o.namespace, secret}, r.objects.secretValue(o, secret, "uri")}
	}
	return cluster{objectKey: objectKey{"RabbitmqCluster", cmp.Or(namespace, o.namespace), name}}
}

// checkOneCluster refuses resources for several brokers, which would add up to a topology that none has.
func (r *reader) checkOneCluster() error {
	var first *object
	var known cluster
	for _, o := range r.objects.resources {
		top := o.fields()
		c := r.clusterOf(o, top.open("spec"))
		switch {
		case top.fault != nil || c.name == "": // a fault is reported when the resource is read
		case first != nil && !c.mayBe(known):
			return o.at.errorf("%s is for %s, but %s at %s is for %s: give the resources of one broker at a time", o, c, first, first.at, known)
		case first == nil || known.namespace == "":
			first, known = o, c
		}
	}
	return nil
}

// noteEnvironments looks for folders such as test and prod, which leave the namespace to `kubectl apply`.
func (r *reader) noteEnvironments() {
	for _, o := range r.objects.resources {
		last := r.objects.byName[o.objectKey]
		if o.name != "" && filepath.Dir(o.at.file) != filepath.Dir(last.at.file) {
			r.doubt(o, "", "is also at %s. The folders are planned as one broker: if they are two environments, give only one", last.at)
			return
		}
	}
}
