#!/bin/sh
# Puts promtool into the cache, unless it is there or on PATH. This needs no root.
set -eu
. "$(dirname "$0")/common.sh"

if has promtool || [ -x "$cache/promtool" ]; then
	exit 0
fi

# The package is only unpacked: installing it would start a service that listens on every interface.
from_debian() {
	has apt-get || return 1
	apt_update
	(cd "$work" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$1" && dpkg-deb --extract "$1"_*.deb "$1") &&
		mv "$work/$1/usr/bin/promtool" "$cache/promtool"
}

from_conda() {
	conda_create "$work/conda" prometheus && mv "$work/conda/bin/promtool" "$cache/promtool"
}

echo "installing promtool into $cache" >&2
make_work
# Later releases of Debian give it a package of its own.
if ! { from_debian prometheus || from_debian promtool || from_conda; }; then
	echo "Neither apt-get nor micromamba could fetch promtool. It comes with Prometheus: put it on PATH." >&2
	exit 1
fi
