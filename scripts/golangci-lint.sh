#!/bin/sh
# Usage: golangci-lint.sh VERSION [ARGUMENT...]
# Runs that version of golangci-lint: from PATH, else from the cache, filled on first use.
set -eu
. "$(dirname "$0")/common.sh"

version=$1
shift

# Its cache is keyed by content but holds absolute paths. Shared between checkouts, it gives findings
# in files that may be gone, whose nolint comments it then cannot read.
GOLANGCI_LINT_CACHE=$root/bin/golangci-lint-cache
export GOLANGCI_LINT_CACHE

if [ "$(golangci-lint version --short 2>/dev/null)" = "$version" ]; then
	exec golangci-lint "$@"
fi

prefix=$cache/golangci-lint-$version

# conda-forge's build calls itself "(devel)", so here the directory's name vouches for the version.
if ! "$prefix/bin/golangci-lint" version >/dev/null 2>&1; then
	echo "installing golangci-lint $version into $prefix" >&2
	rm -rf "$prefix"
	conda_create "$prefix" "golangci-lint=$version" ||
		GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
fi
exec "$prefix/bin/golangci-lint" "$@"
