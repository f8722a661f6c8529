# shellcheck shell=bash
# What the proofs on other systems share.

# shellcheck source=scripts/lib/setup.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../../scripts/lib/setup.sh"
PATH=$PATH:/usr/sbin:/sbin

# copy_debian RELEASE FOLDER PACKAGES [FLAG...]: makes a root folder. The first is kept, to copy.
copy_debian() {
  local kept=$ROOT/build-tools/debian-$1
  if [[ ! -d $kept ]]; then
    say "Bootstrapping Debian $1 in $kept"
    rm -rf --one-file-system "$kept.new"
    quietly unshare --mount debootstrap --variant=minbase --include="$3" "${@:4}" "$1" \
      "$kept.new" || die "cannot bootstrap Debian $1"
    mv "$kept.new" "$kept"
  fi
  cp --archive "$kept" "$2"
}

# start_bucket FOLDER [CERTIFICATE KEY]: serves until the script ends, and sets $port.
start_bucket() {
  mkdir "$1"
  exec {bucket}< <(exec python3 "$ROOT/tests/proof/slow_bucket.py" "$@")
  # shellcheck disable=SC2064
  trap "kill $!" EXIT
  # shellcheck disable=SC2034
  read -r -u "$bucket" port
}
