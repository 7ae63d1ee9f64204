package manifest

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"
)

var kustomizationNames = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

var (
	errRender        = errors.New("render the folder first, as with `kubectl kustomize FOLDER | topicbridge plan -d -`")
	errKustomization = fmt.Errorf("this is a kustomization: %w", errRender)
)

// listedIn reads a kustomization that only gathers what is in its own folder. What any
// other gives, only kustomize can tell.
func listedIn(file File) (resources []string, namespace string, err error) {
	err = eachDocument(file, new(expansion), func(root *yaml.Node) error {
		top := newMapping(root, "", new(reading))
		top.ignore("apiVersion", "kind", "metadata", "labels", "commonLabels", "commonAnnotations", "images", "replicas")
		resources, namespace = top.texts("resources"), top.text("namespace")
		for _, resource := range resources {
			if !filepath.IsLocal(resource) || filepath.Clean(resource) == "." || strings.ContainsAny(resource, ":?") {
				top.fail("resources", "names something outside its folder")
			}
		}
		if unknown := top.unknownField(); unknown != nil {
			top.note(&lineError{unknown.line, errors.New("this kustomization does more than list files")})
		}
		if top.fault != nil {
			return position{file.Name, top.fault.line}.errorf("%w: %w", top.fault.err, errRender)
		}
		return nil
	})
	return resources, namespace, err
}
