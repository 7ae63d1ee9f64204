#!/bin/sh
# Installs the Debian packages that the tests need and this machine lacks. That takes root.
set -eu
. "$(dirname "$0")/common.sh"

# missing prints the packages.
missing() {
	for program in bash curl gcc git; do
		has "$program" || echo "$program"
	done
	echo '#include <stdlib.h>' | gcc -E - >/dev/null 2>&1 || echo libc6-dev
	has "${TOPICBRIDGE_CHROMIUM:-chromium}" || echo chromium
	for client in proton:python3-qpid-proton pika:python3-pika celery:python3-celery; do
		"${TOPICBRIDGE_PYTHON:-/usr/bin/python3}" -c "import ${client%:*}" 2>/dev/null || echo "${client#*:}"
	done
}

# shellcheck disable=SC2046 # one word for each package
set -- $(missing)
[ $# = 0 ] && exit 0

if [ "$(id -u)" != 0 ] || ! has apt-get; then
	echo "The tests need more than this machine has. On Debian: sudo apt-get install $*" >&2
	exit 1
fi
echo "installing $*" >&2
apt_update
DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@" >/dev/null
