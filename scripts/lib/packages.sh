# shellcheck shell=bash disable=SC2034
# Every package that the project needs, by what it is needed for. They are Debian's or Ubuntu's,
# unless said otherwise.

# Each library, and beside it conda-forge's package, of which the portable archive is made. It must
# be in both. The versions are those that were proven. Later builds of libcurl bring 35 MB of ICU.
declare -A LIBRARIES=(
  [libabsl-dev]='libabseil=20260526'
  [libboost-dev]='libboost-headers=1.91'
  [libcurl4-openssl-dev]='libcurl=8.20'
  [libexpat1-dev]='expat=2'
  [libexpected-dev]='cpp-expected=1.3'
  [libfmt-dev]='fmt=12'
  [libfuse3-dev]='libfuse3=3.18'
  [liblz4-dev]='lz4-c=1.10'
  [libmount-dev]='util-linux=2.42'
  [librocksdb-dev]='rocksdb=11.8=*default'
  [libspdlog-dev]='spdlog=1.17'
  [libssl-dev]='openssl=3'
  [nlohmann-json3-dev]='nlohmann_json=3.12'
)

BUILD_PACKAGES=("${!LIBRARIES[@]}" fuse3 g++ meson ninja-build pkg-config scdoc)

# What else a build and its tests need from conda-forge, the oldest glibc that its programs run on,
# and the Linux whose headers they see.
CONDA_TOOLS=(gmock gtest gxx=14 meson ninja patchelf pkg-config 'python>=3.11' zlib)
OLDEST_GLIBC=2.28
LINUX_HEADERS=6.12

TEST_PACKAGES=(
  acl
  attr
  bindfs
  btrfs-progs
  curl
  e2fsprogs
  libgmock-dev
  libgtest-dev
  openssh-sftp-server
  openssl
  python3
  sshfs
)

LINT_PACKAGES=(
  clang-format-19
  clang-tidy-19
  flake8
  git
  mypy
  shellcheck
)

# The programs that tests/tools runs on a mount in CI. Elsewhere a test whose program is missing is
# skipped.
TOOL_PACKAGES=(
  ccache
  cmake
  git
  make
  python3-diskcache
  python3-pip
)
# These often come from their makers instead, and Debian's npm conflicts with such a Node.js.
command -v cargo >/dev/null || TOOL_PACKAGES+=(cargo)
command -v go >/dev/null || TOOL_PACKAGES+=(golang-go)
command -v npm >/dev/null || TOOL_PACKAGES+=(npm)

# What `scripts/test --all-tools` installs besides.
MORE_TOOL_PACKAGES=(
  composer
  fontconfig
  guile-3.0
  luarocks
  maven
  mercurial
  opam
  r-base-core
  restic
  rocksdb-tools
  ruby
  skopeo
  subversion
)

# The tools that Debian lacks, as environments of conda-forge's packages. CI installs only `quick`,
# whose versions are fixed so that no new release of a tool fails it.
declare -A TOOL_ENVIRONMENTS=(
  [quick]='python=3.12 bun=1.3 deno=2.8 huggingface_hub=1.32 joblib=1.6 mypy=1.20 pre-commit=4.7
           ruff=0.16 sccache=0.11 uv=0.12 virtualenv=21.14 zig=0.15'
  [bazel]='bazel=7.7.1'
  [data]='python=3.12 aiohttp datasets fsspec numba pooch zarr'
  [gradle]='gradle'
  [helm]='kubernetes-helm'
  [javascript]='nodejs pnpm yarn'
  [jax]='python=3.12 jax jaxlib=*=cpu* filelock'
  [python]='python=3.12 black conan conda pdm poetry pylint pytest'
  [tf]='python=3.12 tensorflow-cpu'
  [torch]='python=3.12 pytorch-cpu numpy safetensors setuptools'
)

# For scripts/on-old-kernel, and the parts of scripts/prove that run other systems.
EMULATOR_PACKAGES=(
  busybox-static
  cpio
  debootstrap
  e2fsprogs
  kmod
  qemu-system-x86
)

# The peers and tools of scripts/bench.
BENCH_PACKAGES=(
  bindfs
  ccache
  curl
  python3-diskcache
  rclone
  sqlite3
  util-linux-extra
  zstd
)
