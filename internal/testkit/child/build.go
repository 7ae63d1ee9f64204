package child

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
)

// Build builds this checkout's binary in dir, with the race detector if the caller has it.
func Build(dir string) (path string, err error) {
	info, ok := debug.ReadBuildInfo()
	race := ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	return build(filepath.Join(dir, "topicbridge"), race)
}

// BuildPlain is Build without the race detector.
func BuildPlain(dir string) (path string, err error) {
	return build(filepath.Join(dir, "plain", "topicbridge"), false)
}

func build(path string, race bool) (string, error) {
	cmd := exec.Command("go", "build", "-o", path, fmt.Sprint("-race=", race), "github.com/topicbridge/topicbridge/cmd/topicbridge")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return path, nil
}
