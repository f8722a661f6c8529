# shellcheck shell=bash disable=SC2034
# Every Debian or Ubuntu package that the project needs, by what it is needed for.

BUILD_PACKAGES=(
  fuse3
  g++
  libabsl-dev
  libboost-dev
  libcurl4-openssl-dev
  libexpat1-dev
  libexpected-dev
  libfmt-dev
  libfuse3-dev
  liblz4-dev
  librocksdb-dev
  libspdlog-dev
  libssl-dev
  meson
  ninja-build
  nlohmann-json3-dev
  pkg-config
  scdoc
)

TEST_PACKAGES=(
  btrfs-progs
  libgmock-dev
  libgtest-dev
  openssl
  python3
)

LINT_PACKAGES=(
  clang-format-19
  clang-tidy-19
  flake8
  git
  mypy
  shellcheck
)

# The programs that tests/tools runs on a mount. Only CI installs them: elsewhere a test whose
# program is missing is skipped.
TOOL_PACKAGES=(
  ccache
  git
  python3-diskcache
  python3-pip
)
# These often come from their makers instead, and Debian's npm conflicts with such a Node.js.
command -v cargo >/dev/null || TOOL_PACKAGES+=(cargo)
command -v go >/dev/null || TOOL_PACKAGES+=(golang-go)
command -v npm >/dev/null || TOOL_PACKAGES+=(npm)

# The peers and tools of scripts/bench.
BENCH_PACKAGES=(
  bindfs
  ccache
  curl
  python3-diskcache
  rclone
  util-linux-extra
)
