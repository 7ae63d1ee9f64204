package devbroker

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

const (
	envVersion     = "TOPICBRIDGE_RABBITMQ_VERSION"
	defaultVersion = "4.2.5"
)

// The version becomes part of a directory name and of a package specification.
var versionPattern = regexp.MustCompile(`^\d+(\.\d+)*$`)

// requestedVersion returns the version the environment insists on, or "" if any will do.
func requestedVersion() (string, error) {
	version := os.Getenv(envVersion)
	if version != "" && !versionPattern.MatchString(version) {
		return "", fmt.Errorf("%s is %q; it must be a version such as %s", envVersion, version, defaultVersion)
	}
	return version, nil
}

// satisfies reports whether version is the one requested; "3.13" stands for any 3.13.x.
func satisfies(version, requested string) bool {
	return requested == "" || strings.HasPrefix(version+".", requested+".")
}
