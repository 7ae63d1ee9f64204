#!/bin/sh
# Usage: promtool.sh [ARGUMENT...]
# Runs promtool: from PATH, else from the cache, filled on first use.
set -eu

if command -v promtool >/dev/null; then
	exec promtool "$@"
fi

# The same place as Go's os.UserCacheDir, where the throwaway RabbitMQ is kept.
case $(uname) in
Darwin) cache=$HOME/Library/Caches/topicbridge ;;
*) cache=${XDG_CACHE_HOME:-$HOME/.cache}/topicbridge ;;
esac

# The package is only unpacked: installing it would start a service that listens on every interface.
from_debian() {
	command -v apt-get >/dev/null || return 1
	if [ "$(id -u)" = 0 ]; then
		apt-get update -qq || true # One broken source need not stop the download.
	fi
	(cd "$work" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$1" && dpkg-deb --extract "$1"_*.deb "$1") &&
		mv "$work/$1/usr/bin/promtool" "$cache/promtool"
}

from_conda() {
	command -v micromamba >/dev/null &&
		micromamba create --yes --quiet --prefix "$work/conda" --override-channels --channel conda-forge prometheus &&
		mv "$work/conda/bin/promtool" "$cache/promtool"
}

if [ ! -x "$cache/promtool" ]; then
	echo "installing promtool into $cache" >&2
	mkdir -p "$cache"
	work=$(mktemp -d "$cache/promtool.XXXXXX")
	# Later releases of Debian give it a package of its own.
	{ from_debian prometheus || from_debian promtool || from_conda || true; } >&2
	rm -rf "$work"
fi
if [ ! -x "$cache/promtool" ]; then
	echo "The tests need promtool, which comes with Prometheus. Put it on PATH." >&2
	exit 1
fi
exec "$cache/promtool" "$@"
