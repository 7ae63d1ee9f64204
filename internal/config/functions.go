package config

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/topicbridge/topicbridge/amqpside"
)

func (c *checker) evalContext() *hcl.EvalContext {
	return &hcl.EvalContext{Functions: map[string]function.Function{
		"env": function.New(&function.Spec{
			Params:   []function.Parameter{{Name: "name", Type: cty.String}},
			VarParam: &function.Parameter{Name: "default", Type: cty.String},
			Type:     function.StaticReturnType(cty.String),
			Impl:     env,
		}),
		"file": function.New(&function.Spec{
			Params: []function.Parameter{{Name: "path", Type: cty.String}},
			Type:   function.StaticReturnType(cty.String),
			Impl:   c.file,
		}),
	}}
}

func env(args []cty.Value, _ cty.Type) (cty.Value, error) {
	value, set := os.LookupEnv(args[0].AsString())
	switch {
	case len(args) > 2:
		return cty.NilVal, errors.New("it takes a name and at most one default")
	case set:
		return cty.StringVal(value), nil
	case len(args) == 2:
		return args[1], nil
	default:
		return cty.NilVal, fmt.Errorf("the environment variable %s is not set", args[0].AsString())
	}
}

// file leaves off the line end that editors and echo put after a secret.
func (c *checker) file(args []cty.Value, _ cty.Type) (cty.Value, error) {
	f, err := os.Open(c.path(args[0].AsString()))
	if err != nil {
		return cty.NilVal, err
	}
	defer f.Close()
	text, err := amqpside.ReadText(f)
	return cty.StringVal(strings.TrimRight(string(text), "\r\n")), err
}
