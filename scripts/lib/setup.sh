# shellcheck shell=bash
# What the scripts share: installing packages and building. All of it reports on standard error and
# leaves standard input alone, as those belong to the program that runs afterwards.

ROOT=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
ROOT=${ROOT%/scripts/lib}
# Where CI puts SeaweedFS, the S3 server of the tests.
# shellcheck disable=SC2034
SEAWEEDFS=$ROOT/build-tools/seaweedfs
# Where tests/tools looks for its programs before it looks on PATH.
export LRUFS_TOOL_ENVS=${LRUFS_TOOL_ENVS:-$ROOT/build-tools/envs}

# shellcheck source=scripts/lib/packages.sh
source "$ROOT/scripts/lib/packages.sh"

say() {
  printf '%s\n' "$*" >&2
}

die() {
  say "${0##*/}: $*"
  exit 1
}

have() {
  command -v "$1" >/dev/null
}

# Prints those of the given packages that no installed package is or provides.
missing_packages() {
  # shellcheck disable=SC2016
  dpkg-query --show --showformat='${db:Status-Status} ${Package} ${Provides}\n' |
    awk -v wanted="$*" '
      $1 == "installed" { gsub(/,/, " "); for (i = 2; i <= NF; i++) installed[$i] }
      END {
        count = split(wanted, names)
        for (i = 1; i <= count; i++) if (!(names[i] in installed)) print names[i]
      }'
}

# RocksDB stands for all the libraries: a release that has it new enough has the others too.
require_recent_system() {
  local least=7.8 offered
  offered=$(apt-cache show --no-all-versions librocksdb-dev 2>/dev/null |
    sed -n 's/^Version: //p') || true
  [[ -n $offered ]] && dpkg --compare-versions "$offered" lt "$least" || return 0
  die "this system is too old: it has RocksDB ${offered%-*}, and lrufs needs $least," \
    'as in Debian 12 or Ubuntu 24.04'
}

# Installs those of the given packages that are missing. On a system without apt it does nothing,
# and Meson names what it cannot find.
install_packages() {
  have dpkg-query && have apt-get || return 0
  local missing apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]} > 0)) || return 0

  local advice="as root, run: apt-get update; apt-get install --no-install-recommends ${missing[*]}"
  if ((EUID != 0)); then
    have sudo || die "packages are missing; $advice"
    apt=(sudo "${apt[@]}")
  fi
  say "Installing missing packages: ${missing[*]}"
  # One unreachable source fails the update, though the others may have all that is needed.
  "${apt[@]}" update </dev/null >&2 || true
  require_recent_system
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" </dev/null >/dev/null ||
    die "cannot install the packages; $advice"
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1 </dev/null) && return
  say "$output"
  return 1
}

# Makes those of the named TOOL_ENVIRONMENTS that are missing.
install_tool_environments() {
  local name packages
  for name; do
    [[ -d $LRUFS_TOOL_ENVS/$name/bin ]] && continue
    have micromamba || die "the tests of tools need micromamba, to install them from conda-forge"
    say "Installing $LRUFS_TOOL_ENVS/$name"
    read -ra packages <<<"${TOOL_ENVIRONMENTS[$name]//$'\n'/ }"
    quietly micromamba create --yes --prefix "$LRUFS_TOOL_ENVS/$name" --channel conda-forge \
      "${packages[@]}" || die "cannot install ${packages[*]}"
  done
}

# configure FOLDER OPTION...: makes a build folder, or changes the options of one that exists.
configure() {
  local folder=$1
  shift
  if [[ -f $folder/build.ninja ]]; then
    quietly meson configure "$folder" "$@"
  else
    quietly meson setup "$folder" "$ROOT" "$@"
  fi || die "Meson cannot set up $folder; mend what it says above, or remove that folder"
}

# build FOLDER [TARGET]: brings a target up to date, in silence if it already is.
build() {
  local folder=$1
  shift
  [[ $(ninja -C "$folder" -n "$@" 2>&1) == *'no work to do'* ]] && return
  say "Building in $folder"
  # Ninja's default of two more jobs than cores only costs memory. The lock keeps two scripts from
  # building at once.
  flock "$folder" ninja -C "$folder" -j "$(nproc)" "$@" </dev/null >&2 || die "the build failed"
}

# Builds build/lrufs alone.
build_program() {
  [[ -f $ROOT/build/build.ninja ]] || configure "$ROOT/build" -Dtests=false
  build "$ROOT/build" lrufs
}
