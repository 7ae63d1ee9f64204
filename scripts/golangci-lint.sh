#!/bin/sh
# Usage: golangci-lint.sh VERSION [ARGUMENT...]
# Runs that version of golangci-lint: from PATH, else from the cache, filled on first use.
set -eu

version=$1
shift

# Its cache is keyed by content but holds absolute paths. Shared between checkouts, it gives findings
# in files that may be gone, whose nolint comments it then cannot read.
GOLANGCI_LINT_CACHE=$(cd "$(dirname "$0")/.." && pwd)/bin/golangci-lint-cache
export GOLANGCI_LINT_CACHE

if [ "$(golangci-lint version --short 2>/dev/null)" = "$version" ]; then
	exec golangci-lint "$@"
fi

# The same place as Go's os.UserCacheDir, where the throwaway RabbitMQ is kept.
case $(uname) in
Darwin) cache=$HOME/Library/Caches ;;
*) cache=${XDG_CACHE_HOME:-$HOME/.cache} ;;
esac
prefix=$cache/topicbridge/golangci-lint-$version

from_conda() {
	command -v micromamba >/dev/null &&
		micromamba create --yes --quiet --prefix "$prefix" \
			--override-channels --channel conda-forge "golangci-lint=$version"
}

# conda-forge's build calls itself "(devel)", so here the directory's name vouches for the version.
if ! "$prefix/bin/golangci-lint" version >/dev/null 2>&1; then
	echo "installing golangci-lint $version into $prefix" >&2
	rm -rf "$prefix"
	from_conda || GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
fi
exec "$prefix/bin/golangci-lint" "$@"
