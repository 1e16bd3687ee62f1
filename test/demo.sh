#!/usr/bin/env bash
# The script behind make demo.
set -euo pipefail
[[ -e /.keelson-sandbox ]] || { echo "This script changes the host that it runs on: use make demo." >&2; exit 1; }

bold='' reset=''
[[ ! -t 1 ]] || bold=$'\e[1m' reset=$'\e[0m'
say() { printf '\n%s# %s%s\n' "$bold" "$1" "$reset"; }
run() { printf '%s$ %s%s\n' "$bold" "$1" "$reset"; eval "$1"; }
look() {
  echo "somaxconn: $(cat /proc/sys/net/core/somaxconn); motd: $(cat /etc/motd); mounted: $(findmnt -no TARGET,SIZE /srv/scratch || echo nothing)"
}
snapshot() { look; find /etc /srv -printf '%p %m\n' | sort; }

echo "Welcome" >/etc/motd
before=$(snapshot)

say "This is a throw-away host on the real kernel. Nothing here can change your machine."
run 'cat demo.yaml'
run look
say "See what would change, then apply it as one transaction."
run 'keelson plan -f demo.yaml'
run 'keelson apply -f demo.yaml | tail -n 1'
run look
say "Break it."
run 'echo 16 > /proc/sys/net/core/somaxconn; echo oops > /etc/motd; umount /srv/scratch'
run 'keelson status'
say "A watch repairs it."
run 'keelson watch > watch.log &'
until grep -qs watching watch.log; do kill -0 $!; sleep 0.05; done
kill $!; wait
run 'cat watch.log'
run look
say "Remove the config, and the originals come back."
run 'keelson explain sysctl:net.core.somaxconn'
run 'keelson delete demo | tail -n 1'
run look
[[ $(snapshot) == "$before" ]] || { echo "The host is not as it was." >&2; exit 1; }
say "The host is as it was."
