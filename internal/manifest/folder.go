package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
)

// FilesIn reads the manifests in a folder and below it. Of a folder that has a
// kustomization, it reads those that this lists.
func FilesIn(folder string) ([]File, error) {
	w := walker{folders: map[string]bool{}}
	err := w.walk(folder, "")
	return w.files, err
}

type walker struct {
	files []File
	size  int
	// folders are those that have been walked, which a link may lead to again.
	folders map[string]bool
}

func (w *walker) walk(folder, namespace string) error {
	target, err := filepath.EvalSymlinks(folder)
	if err != nil || w.folders[target] {
		return err
	}
	w.folders[target] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if slices.Contains(kustomizationNames, entry.Name()) {
			return w.follow(path, namespace)
		}
		if entry.Name() == "Chart.yaml" {
			return fmt.Errorf("%s: %w", path, errTemplate)
		}
	}
	for _, entry := range entries {
		// A mounted ConfigMap has each file once more, in a hidden folder.
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if err := w.visit(filepath.Join(folder, entry.Name()), namespace, false); err != nil {
			return err
		}
	}
	return nil
}

// visit reads a folder, or a file that is listed or is named like a manifest.
func (w *walker) visit(path, namespace string, listed bool) error {
	wanted := listed || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !wanted: // a broken link
		return nil
	case err != nil:
		return err
	case info.IsDir():
		return w.walk(path, namespace)
	case !wanted || !info.Mode().IsRegular():
		return nil
	}
	text, err := w.read(path)
	w.files = append(w.files, File{path, text, namespace})
	return err
}

func (w *walker) follow(kustomization, namespace string) error {
	text, err := w.read(kustomization)
	if err != nil {
		return err
	}
	resources, ownNamespace, err := listedIn(File{Name: kustomization, Text: text})
	if err != nil {
		return err
	}
	for _, resource := range resources {
		if err := w.visit(filepath.Join(filepath.Dir(kustomization), resource), cmp.Or(namespace, ownNamespace), true); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return nil, err
	}
	w.size += len(raw)
	if w.size > MaxSize {
		return nil, fmt.Errorf("%s: with this file there is %w", path, errTooLarge)
	}
	text, err := amqpside.ReadText(bytes.NewReader(raw))
	if syntax, ok := errors.AsType[*amqpside.SyntaxError](err); ok {
		return nil, position{path, syntax.Line}.errorf("%w", syntax.Err)
	}
	return text, err
}
