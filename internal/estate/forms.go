package estate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/manifest"
)

// errForm is the one answer to every form that is not read.
var errForm = errors.New(`not a form of topology that can be read. These are:
  a definitions export in JSON  rabbitmqctl export_definitions definitions.json
  the topology operator's YAML  a file or folder of manifests, or what kubectl get -o yaml prints
  a ConfigMap or Secret         kubectl get configmap NAME -o yaml, if it holds an export
Render a template first, as with helm template or kubectl kustomize. Or read the broker itself, with --url URL`)

// readForm reads a file as the form that it has.
func readForm(name string, raw []byte, defaultVhost string) (*amqpside.Topology, error) {
	text, err := amqpside.ReadText(bytes.NewReader(raw))
	if err != nil {
		return nil, withForms(InFile(name, err))
	}
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return nil, withForms(InFile(name, errors.New("the input is empty")))
	case isKubernetes(text):
		return manifest.Read([]manifest.File{{Name: name, Text: text}}, defaultVhost)
	case opensObject(text):
		return readExport(name, text, defaultVhost)
	default:
		return nil, InFile(name, errForm)
	}
}

// isKubernetes goes by the field apiVersion. In JSON it must be at the top, since an export may have a header of that name.
func isKubernetes(text []byte) bool {
	if !bytes.Contains(text, []byte("apiVersion")) {
		return false
	}
	if !opensObject(text) {
		return true
	}
	var top struct{ APIVersion, Kind string }
	err := json.NewDecoder(bytes.NewReader(text)).Decode(&top)
	return err == nil && top.APIVersion != "" && top.Kind != ""
}

func opensObject(text []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) }

func readExport(name string, text []byte, defaultVhost string) (*amqpside.Topology, error) {
	if err := checkValues(text); err != nil {
		return nil, InFile(name, err)
	}
	var importer amqpside.Importer
	err := importer.Import(text, defaultVhost)
	switch {
	case err == nil:
		return importer.Topology(), nil
	case errors.Is(err, amqpside.ErrNotDefinitions):
		return nil, InFile(name, errForm)
	case !json.Valid(text):
		return nil, withForms(InFile(name, err))
	default:
		return nil, InFile(name, err)
	}
}

// withForms is for a fault that may be a slip in a form that is read, or the sign of another form.
func withForms(fault error) error { return fmt.Errorf("%w\nSo it is %w", fault, errForm) }
