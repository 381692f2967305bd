# shellcheck shell=bash
# What the two scripts here share. Each starts itself again in namespaces of its own, as root, so that
# its servers have only loopback, its mounts are private, and no process outlives it.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)

needs() { for tool; do command -v "$tool" >/dev/null || { echo "needs $tool: see docs/clusters.md" >&2; exit 2; }; done; }

# isolate builds gpuwhy and the fake driver into $work, while there is still a network.
isolate() {
  if [ -z "${work:-}" ]; then
    needs go cc ip unshare
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    chmod 755 "$work"
    mkdir "$work/bin" "$work/driver"
    CGO_ENABLED=0 go build -C "$root" -o "$work/bin/gpuwhy" ./cmd/gpuwhy
    cc -shared -fPIC -o "$work/driver/libcuda.so.1" "$root/internal/testkit/testdata/fake_driver.c" -lm
    cc -shared -fPIC -o "$work/driver/libnvidia-ml.so.1" "$root/internal/testkit/testdata/fake_nvml.c" -lm
    work=$work unshare --net --uts --pid --mount-proc --kill-child "$0"
    exit
  fi
  ip link set lo up
  ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, getaddrinfo takes IPv4 to be off
  PATH=$work/bin:$PATH
  cd "$work"
}

fail() { echo "FAIL $*" >&2; tail -n 15 "$work"/*.log >&2; exit 1; }

# expect WHAT GOT PATTERN
expect() {
  # shellcheck disable=SC2053 # it is a pattern
  [[ $2 == $3 ]] || fail "$1: got '$2', not '$3'"
  echo "ok   $1"
}

eventually() {
  for _ in $(seq 240); do "$@" >/dev/null 2>&1 && return; sleep 0.5; done
  fail "never: $*"
}
