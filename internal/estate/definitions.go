package estate

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/manifest"
)

// readDefinitions reads the file, the folder or the standard input that a source names.
func readDefinitions(source config.Source, stdin io.Reader) (*amqpside.Topology, error) {
	defaultVhost := ""
	if len(source.Vhosts) == 1 {
		defaultVhost = source.Vhosts[0]
	}
	topology, err := readPath(source.Definitions, stdin, defaultVhost)
	if errors.Is(err, manifest.ErrNoTopology) {
		err = InFile(inputName(source.Definitions), fmt.Errorf("%w, so it is %w", err, errForm))
	}
	if err != nil {
		return nil, err
	}
	if err := checkCounts(topology, source.Vhosts); err != nil {
		return nil, InFile(inputName(source.Definitions), err)
	}
	noteBlankArguments(topology)
	return topology, nil
}

func readPath(path string, stdin io.Reader, defaultVhost string) (*amqpside.Topology, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() && path != "-" {
		files, err := manifest.FilesIn(path)
		if err != nil {
			return nil, err
		}
		return manifest.Read(files, defaultVhost)
	}
	raw, err := readAll(path, stdin)
	if err != nil {
		return nil, fmt.Errorf("cannot read the definitions: %w", err)
	}
	return readForm(inputName(path), raw, defaultVhost)
}
