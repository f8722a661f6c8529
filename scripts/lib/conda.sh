# shellcheck shell=bash disable=SC2034
# Building with conda-forge's compiler and libraries, which needs no root and only an old glibc.

CONDA_ENV=$ROOT/build-tools/conda
# Tells Meson to use nothing else. A build folder that names it is one of conda's.
CONDA_MACHINE=$CONDA_ENV/lrufs/machine.ini

# Prints the program that installs conda's packages. In a set-up shell it is a function, which
# scripts do not inherit, and a variable names it.
conda_program() {
  local program
  for program in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
    type -P "$program" && return
  done
  return 1
}

# conda_create FOLDER PACKAGE...
conda_create() {
  quietly "$(conda_program)" create --yes --prefix "$1" --override-channels --channel conda-forge \
    "${@:2}" || die "cannot install these from conda-forge: ${*:2}"
}

# What the environment is made from. When that changes, it is made anew.
conda_recipe() {
  printf '%s\n' "$CONDA_ENV" "${LIBRARIES[@]}" "${CONDA_TOOLS[@]}" "glibc $OLDEST_GLIBC" \
    "linux $LINUX_HEADERS" | LC_ALL=C sort
}

conda_is_installed() {
  [[ -f $CONDA_ENV/lrufs/recipe && $(<"$CONDA_ENV/lrufs/recipe") == "$(conda_recipe)" ]]
}

install_conda_environment() {
  local own=$CONDA_ENV/lrufs platform headers compiler
  conda_program >/dev/null || die 'install micromamba or conda, and run this again'
  [[ $CONDA_ENV != *[[:space:]\'\\]* ]] ||
    die "conda's tools fail under a path with a space or a quote; move $ROOT"
  say "Installing a compiler and libraries from conda-forge in $CONDA_ENV"
  platform=$("$(conda_program)" info | awk '$1 == "platform" { print $3 }')
  rm -rf "$CONDA_ENV"
  conda_create "$CONDA_ENV" "${LIBRARIES[@]}" "${CONDA_TOOLS[@]}" "sysroot_$platform=$OLDEST_GLIBC"
  # The old glibc comes with headers that lack the calls which lrufs uses where the kernel has them.
  conda_create "$own" "kernel-headers_$platform=$LINUX_HEADERS"
  headers=("$own"/*/sysroot/usr/include)
  compiler=("$CONDA_ENV"/bin/*-conda-linux-gnu-g++)
  cat >"$CONDA_MACHINE" <<END
[binaries]
cpp = ['${compiler[0]}', '-isystem${headers[0]}']
ar = '${compiler[0]%g++}ar'
strip = '${compiler[0]%g++}strip'
pkg-config = '$CONDA_ENV/bin/pkg-config'

[built-in options]
# A recent Meson turns these on, and the build would be slower than Debian's.
cpp_args = ['-U_GLIBCXX_ASSERTIONS']

[properties]
pkg_config_libdir = ['$CONDA_ENV/lib/pkgconfig', '$CONDA_ENV/share/pkgconfig']
END
  # Only these go on PATH. Others, such as a mount that is not setuid, would hide the system's.
  mkdir "$own/path"
  ln -s -t "$own/path" "$CONDA_ENV"/bin/{meson,ninja,openssl,python3}
  conda_recipe >"$own/recipe"
}

is_conda_build() {
  grep -qsF "$CONDA_MACHINE" "$1/meson-private/cmd_line.txt"
}

# use_conda FOLDER: has `configure` and `build` use conda-forge's tools for that folder.
use_conda() {
  conda_is_installed || { install_conda_environment && forget_configuration "$1"; }
  is_conda_build "$1" || forget_configuration "$1"
  PATH=$CONDA_ENV/lrufs/path:$PATH
  SETUP_OPTIONS=(--native-file "$CONDA_MACHINE")
  # An active environment or a loaded module sets these, for another compiler.
  unset CPATH CPLUS_INCLUDE_PATH CPPFLAGS CXXFLAGS LDFLAGS LIBRARY_PATH PKG_CONFIG_PATH PYTHONPATH
}
