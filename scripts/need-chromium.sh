#!/bin/sh
# Makes sure that the tests have Chromium, in which they open the HTML report.
set -eu

chromium=${TOPICBRIDGE_CHROMIUM:-chromium}
has_chromium() { command -v "$chromium" >/dev/null; }

has_chromium && exit 0

if [ "$chromium" = chromium ] && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
	echo "installing chromium" >&2
	apt-get update -qq || true # One broken source need not stop the install.
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends chromium >/dev/null
	has_chromium && exit 0
fi

cat >&2 <<END
The tests need Chromium, and there is no $chromium. Either
  install it:  sudo apt-get install chromium
  or set TOPICBRIDGE_CHROMIUM to the path of Chromium or Chrome.
END
exit 1
