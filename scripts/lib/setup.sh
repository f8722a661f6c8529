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
# shellcheck source=scripts/lib/conda.sh
source "$ROOT/scripts/lib/conda.sh"

# What a new build folder is set up with.
SETUP_OPTIONS=()
LEAST_ROCKSDB=7.8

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

project_version() {
  sed -n "s/^  version: '\(.*\)',$/\1/p" "$ROOT/meson.build"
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

has_apt() {
  have dpkg-query && have apt-get
}

# RocksDB stands for all the libraries: a release that has it new enough has the others too. If apt
# offers an older one, this fails, and says so on standard output.
check_system_is_recent() {
  local offered
  offered=$(apt-cache show --no-all-versions librocksdb-dev 2>/dev/null |
    sed -n 's/^Version: //p') || true
  [[ -n $offered ]] && dpkg --compare-versions "$offered" lt "$LEAST_ROCKSDB" || return 0
  echo "this system is too old: it has RocksDB ${offered%-*}, and lrufs needs $LEAST_ROCKSDB," \
    'as in Debian 12 or Ubuntu 24.04'
  return 1
}

# Installs those of the given packages that are missing, or says on standard output why it cannot.
apt_install() {
  local missing apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]} > 0)) || return 0

  local advice="as root, run: apt-get update; apt-get install --no-install-recommends ${missing[*]}"
  if ((EUID != 0)); then
    have sudo || { echo "packages are missing; $advice" && return 1; }
    apt=(sudo "${apt[@]}")
  fi
  say "Installing missing packages: ${missing[*]}"
  # One unreachable source fails the update, though the others may have all that is needed.
  "${apt[@]}" update </dev/null >&2 || true
  if [[ ${missing[*]} == *librocksdb-dev* ]]; then check_system_is_recent || return; fi
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" </dev/null >/dev/null ||
    { echo "cannot install the packages; $advice" && return 1; }
}

# Installs those of the given packages that are missing. On a system without apt it does nothing.
install_packages() {
  local cause
  ! has_apt || cause=$(apt_install "$@") || die "$cause"
}

# Gets the given packages from the system, or says on standard output why it cannot.
use_system() {
  if have pkg-config && pkg-config --atleast-version="$LEAST_ROCKSDB" rocksdb; then
    ! has_apt || apt_install "$@"
  elif has_apt; then
    check_system_is_recent && apt_install "$@"
  else
    echo "this system has neither apt nor RocksDB $LEAST_ROCKSDB"
    return 1
  fi
}

# prepare_to_build FOLDER [PACKAGE...]: gets what a build needs, and those packages besides, from
# the system if it can, and else from conda-forge. A folder that conda's tools built stays theirs.
prepare_to_build() {
  local folder=$1 cause
  if ! is_conda_build "$folder"; then
    cause=$(use_system "${BUILD_PACKAGES[@]}" "${@:2}") && return
    conda_is_installed || conda_program >/dev/null ||
      die "$cause; to build without root, install micromamba or conda, and run this again"
  fi
  use_conda "$folder"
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
    conda_program >/dev/null || die "install micromamba or conda, to get $name from conda-forge"
    say "Installing $LRUFS_TOOL_ENVS/$name"
    read -ra packages <<<"${TOOL_ENVIRONMENTS[$name]//$'\n'/ }"
    conda_create "$LRUFS_TOOL_ENVS/$name" "${packages[@]}"
  done
}

# install_program PROGRAM PACKAGE: puts a program that Debian lacks on PATH, from conda-forge.
install_program() {
  local folder=$ROOT/build-tools/$2
  have "$1" && return
  if [[ ! -x $folder/bin/$1 ]]; then
    conda_program >/dev/null || die "install micromamba or conda, or put $1 on PATH"
    conda_create "$folder" "$2"
  fi
  PATH=$PATH:$folder/bin
}

# Has the next `configure` set a folder up anew. Objects that are still right are kept.
forget_configuration() {
  rm -rf "$1/build.ninja" "$1/meson-private"
}

# configure FOLDER OPTION...: makes a build folder, or changes the options of one that exists.
configure() {
  local folder=$1
  shift
  if [[ -f $folder/build.ninja ]]; then
    quietly meson configure "$folder" "$@"
  else
    quietly meson setup "$folder" "$ROOT" "${SETUP_OPTIONS[@]}" "$@"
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
  flock "$folder" ninja -C "$folder" -j "${LRUFS_JOBS:-$(nproc)}" "$@" </dev/null >&2 ||
    die "the build failed"
}

# Builds build/lrufs alone.
build_program() {
  prepare_to_build "$ROOT/build"
  [[ -f $ROOT/build/build.ninja ]] || configure "$ROOT/build" -Dtests=false
  build "$ROOT/build" lrufs
}
