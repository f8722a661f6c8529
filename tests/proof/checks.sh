# shellcheck shell=bash
# For the scripts that run inside another system, which stop at the first command that fails.

set -eEuo pipefail
trap 'echo "FAILED: ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR

# Guards the scripts that would wreck a real system.
require_disposable_system() {
  [[ -e /made-for-a-proof ]] || { echo "${0##*/}: only scripts/prove runs this" >&2 && exit 2; }
}

passed() {
  echo "ok: $*"
}

fails() {
  ! "$@"
}

eventually() {
  local deadline=$((SECONDS + 300))
  until "$@"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.2
  done
}

# stat_of CACHE KEY
stat_of() {
  grep --only-matching --max-count=1 "\"$2\": *[0-9]*" "$1/.lrufs/stats.json" | tr -dc 0-9
}

# is_served_by_other CACHE PID
is_served_by_other() {
  local pid
  pid=$(stat_of "$1" pid 2>/dev/null) && [[ $pid != "$2" ]]
}

program_of() {
  readlink "/proc/$(stat_of "$1" pid)/exe"
}
