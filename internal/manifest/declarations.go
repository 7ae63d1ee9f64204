package manifest

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
)

// maxDeclarations is more than MaxSize can hold, but for the partitions of super streams.
const maxDeclarations = 200_000

// item is an element of one of the lists of a definitions export.
type item struct {
	itemKey
	fields amqpside.Table
}

// itemKey is the same for items of which a broker holds only one.
type itemKey struct{ section, vhost, name string }

// declaration is an item with the resource that declares it.
type declaration struct {
	item
	by *object
}

// declarations holds each item once.
type declarations struct {
	list   []declaration
	places map[itemKey]int
}

// declare adds a declaration. The operator applies resources in no fixed order, so
// of two that differ the broker may hold either.
func (r *reader) declare(declared *declarations, d declaration) error {
	if len(declared.list) >= maxDeclarations {
		return d.by.at.errorf("the resources declare more than the limit of %d objects", maxDeclarations)
	}
	place, repeated := declared.places[d.itemKey]
	if !repeated {
		declared.places[d.itemKey] = len(declared.list)
		declared.list = append(declared.list, d)
		return nil
	}
	earlier := declared.list[place]
	if reflect.DeepEqual(earlier.fields, d.fields) {
		return nil
	}
	if !d.isSettingsPolicy() || !earlier.isSettingsPolicy() {
		return d.by.at.errorf("%s and %s at %s declare %q in different ways, and the broker may hold either: remove one", d.by, earlier.by, earlier.by.at, d.name)
	}
	r.doubt(d.by, d.vhost, "is planned in place of %s at %s: both set the policy %q, and the broker may hold either", earlier.by, earlier.by.at, d.name)
	declared.list[place] = d
	return nil
}

// isSettingsPolicy reports whether the item is a policy that changes no verdict.
func (i item) isSettingsPolicy() bool {
	definition, isPolicy := i.fields["definition"].(amqpside.Table)
	routes := func(key string) bool { return key == "alternate-exchange" || strings.HasPrefix(key, "federation-") }
	return isPolicy && !slices.ContainsFunc(slices.Collect(maps.Keys(definition)), routes)
}

func (d declaration) importInto(importer *amqpside.Importer) error {
	export, err := json.Marshal(map[string][]amqpside.Table{d.section: {d.fields}})
	if err == nil {
		err = importer.Import(export, d.vhost)
	}
	if syntax, ok := errors.AsType[*amqpside.SyntaxError](err); ok {
		err = syntax.Err // the line is of no file that the user has
	}
	if err != nil {
		return d.by.at.errorf("%s: %w", d.by, err)
	}
	return nil
}
