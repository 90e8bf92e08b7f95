# shellcheck shell=bash
# Shared by the scripts beside it, which source it.

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs those of the named Debian packages that are missing.
need_packages() {
  local package missing=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu; make sure that you have what these packages hold: $*" >&2
    return
  fi
  for package in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
      missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing ${missing[*]}" >&2
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null >&2
}

# Installs a server that a test or benchmark starts for itself, and keeps it from running on this
# machine, now or at the next boot. One that was installed before is left as it is.
# need_server PACKAGE UNIT...
need_server() (
  local veto=/usr/sbin/policy-rc.d
  if [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; then return; fi
  if command -v dpkg-query >/dev/null && [ ! -e "$veto" ]; then
    trap 'as_root rm -f /usr/sbin/policy-rc.d' EXIT
    printf '#!/bin/sh\nexit 101\n' | as_root install -m 755 /dev/stdin "$veto"
  fi
  need_packages "$1"
  [ -d /run/systemd/system ] || return 0
  as_root systemctl disable --now "${@:2}"
)

need_build_packages() {
  # Debian 12's default Boost is too old, and it has 1.81 beside it.
  local boost=libboost-json-dev
  if grep -qs bookworm /etc/os-release; then boost=libboost-json1.81-dev; fi
  need_packages g++ cmake ninja-build ccache pkg-config ca-certificates "$boost" libcap-dev \
    libbrotli-dev libcli11-dev libfmt-dev libnghttp2-dev libnl-3-dev libre2-dev libseccomp-dev \
    libsimdjson-dev libsqlite3-dev libssl-dev libtomlplusplus-dev libyaml-cpp-dev libzstd-dev \
    zlib1g-dev "$@"
}

# Memory bounds how many compilers can run, as well as the cores do.
build_jobs() {
  local jobs memory_jobs
  jobs=$(nproc)
  memory_jobs=$(awk '/^MemTotal/ { print int($2 / 1000000) + 1 }' /proc/meminfo)
  echo "$((jobs < memory_jobs ? jobs : memory_jobs))"
}

# Configures build/ with any CMake options given, and builds.
build() {
  cmake -S "$root" -B "$root/build" -G Ninja --log-level=WARNING "$@" >&2
  cmake --build "$root/build" -j "$(build_jobs)" >&2
}

# build_sanitized address|thread TARGET..., in build/address or build/thread.
build_sanitized() {
  need_build_packages libgtest-dev libgmock-dev clang-19 libclang-rt-19-dev llvm-19 mold
  cmake -S "$root" -B "$root/build/$1" -G Ninja --log-level=WARNING -DPADDOCK_TESTS=ON \
    -DPADDOCK_SANITIZER="$1" -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=Debug \
    -DCMAKE_CXX_FLAGS_DEBUG=-g1 -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold >&2
  cmake --build "$root/build/$1" -j "$(build_jobs)" --target "${@:2}" >&2
}

# Runs a command that needs user namespaces. Where AppArmor restricts them, that takes a profile.
with_user_namespaces() {
  local profile=/etc/apparmor.d/paddock
  if [ "$(id -u)" -eq 0 ] ||
    ! grep -qsx 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns; then
    "$@"
    return
  fi
  if [ ! -f "$profile" ]; then
    echo "AppArmor restricts user namespaces here; adding $profile (see docs/install.md)" >&2
    local template
    template=$(<"$root/config/apparmor/paddock.in")
    echo "${template//@PADDOCK_BINARY@/"$root/build/paddock"}" | as_root tee "$profile" >/dev/null
    as_root apparmor_parser --replace "$profile"
  fi
  aa-exec --profile=paddock -- "$@"
}
