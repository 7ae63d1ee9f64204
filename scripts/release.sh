#!/usr/bin/env bash
# Prints a directory with the source of the last release, and its binary as
# ./topicbridge. Both come from this repository's history, and are cached.
set -euo pipefail
release=560f1d8
cd "$(dirname "$0")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/topicbridge
dir=$cache/release-$release
if [ ! -x "$dir/topicbridge" ]; then
	if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
		echo "release $release is not in this checkout: use a full git clone, or run git fetch --unshallow" >&2
		exit 1
	fi
	mkdir -p "$cache"
	work=$(mktemp -d "$cache/release.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	mkdir "$work/release-$release"
	git archive "$release" | tar -x -C "$work/release-$release"
	(cd "$work/release-$release" && CGO_ENABLED=0 go build -o topicbridge ./cmd/topicbridge) >&2
	# Another run may have got there first.
	mv "$work/release-$release" "$cache" 2>/dev/null || [ -x "$dir/topicbridge" ]
fi
echo "$dir"
