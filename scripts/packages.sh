# shellcheck shell=bash
# Installs what the scripts need. common.sh sources this.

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
  local fedora=(gcc-c++ cmake ninja-build ccache pkgconf-pkg-config boost-devel boost-static
    brotli-devel cli11-devel fmt-devel libcap-devel libnghttp2-devel libnl3-devel libseccomp-devel
    libzstd-devel openssl-devel re2-devel simdjson-devel sqlite-devel tomlplusplus-devel
    yaml-cpp-devel zlib-devel libcurl-devel libgit2-devel md4c-devel abseil-cpp-devel iproute openssl
    python3 tzdata util-linux)
  local arch=(gcc cmake ninja ccache pkgconf boost brotli cli11 fmt libcap libnghttp2 libnl
    libseccomp zstd openssl re2 simdjson sqlite tomlplusplus yaml-cpp zlib iproute2 python
    curl libgit2 md4c abseil-cpp tzdata util-linux)
  local debian=(g++ cmake ninja-build ccache pkg-config ca-certificates libbrotli-dev libcli11-dev
    libfmt-dev libcap-dev libnghttp2-dev libnl-3-dev libseccomp-dev libzstd-dev libssl-dev
    libre2-dev libsimdjson-dev libsqlite3-dev libtomlplusplus-dev libyaml-cpp-dev zlib1g-dev
    libcurl4-openssl-dev libgit2-dev libmd4c-dev libabsl-dev iproute2 mount openssl python3 tzdata
    util-linux)
  # Debian 12's default Boost is too old, and it has 1.81 beside it.
  if is_debian_12; then
    debian+=(libboost-json1.81-dev libboost-url1.81-dev)
  else
    debian+=(libboost-json-dev libboost-url-dev)
  fi

  if command -v dpkg-query >/dev/null; then
    need_packages "${debian[@]}"
  elif command -v dnf >/dev/null; then
    echo "The build needs: sudo dnf install ${fedora[*]}" >&2
  elif command -v pacman >/dev/null; then
    echo "The build needs: sudo pacman -S --needed ${arch[*]}" >&2
  else
    need_packages "${debian[@]}"
  fi
}

is_debian_12() { grep -qs bookworm /etc/os-release; }

# from_conda FOLDER PACKAGE...
from_conda() (
  umask 022
  micromamba create -q -y -p "$1" --override-channels -c conda-forge "${@:2}" >&2
)

# need_npm_packages quick|full. What only the full tier uses is listed under devDependencies.
need_npm_packages() (
  local omit=--omit=dev have
  [ "$1" = quick ] || omit=--include=dev
  [ -x /usr/bin/node ] || need_packages nodejs
  command -v npm >/dev/null || need_packages npm
  cd "$(dirname "${BASH_SOURCE[0]}")/../tests/e2e/agents" || exit
  have=$(cat node_modules/.installed 2>/dev/null || true)
  if [[ $have == @("$1"|full)" $(sha256sum <package-lock.json)" ]]; then return; fi
  # These two install scripts put native binaries in place. No other package's is run.
  umask 022
  npm ci "$omit" --ignore-scripts --no-audit --no-fund --loglevel=error
  node node_modules/@anthropic-ai/claude-code/install.cjs
  [ "$1" = quick ] || node node_modules/opencode-ai/postinstall.mjs
  echo "$1 $(sha256sum <package-lock.json)" >node_modules/.installed
)

need_quick_tier() {
  need_build_packages
  need_packages libgtest-dev libgmock-dev brotli curl gdb git nghttp2-client openssh-client procps \
    sqlite3 strace tmux uidmap wget zstd
  need_npm_packages quick
}

need_full_tier() {
  local tools=${XDG_CACHE_HOME:-$HOME/.cache}/paddock-tools
  local debian=(chromium fish fonts-dejavu-core gh golang-go maven novnc openjdk-17-jdk-headless
    python3-ipykernel python3-matplotlib python3-pandas python3-pip python3-venv scrot x11vnc xdotool
    xvfb zsh)
  # Gemini CLI and the newest SDKs need a later Node than Debian 12 or Ubuntu 24.04 has.
  local conda=(certifi minio-server mise nodejs=22 python=3.13 requests uv)
  # Debian 12's plain cargo predates sparse registries, and Ubuntu 24.04 has no AWS CLI.
  if is_debian_12; then
    debian+=(awscli cargo-web)
  else
    debian+=(cargo)
    conda+=(awscli)
  fi
  need_npm_packages full
  need_quick_tier
  need_packages "${debian[@]}"
  need_server openssh-server ssh.service ssh.socket
  need_server postgresql postgresql.service
  need_server nghttp2-proxy nghttpx.service
  need_server prometheus prometheus.service
  need_server squid squid.service

  # One folder serves all clones. The tests see it as $TOOLS, and skip without it.
  if command -v micromamba >/dev/null && [ "$(cat "$tools/.installed" 2>&1)" != "${conda[*]}" ]; then
    rm -rf "$tools"
    from_conda "$tools" "${conda[@]}"
    echo "${conda[*]}" >"$tools/.installed"
  fi
}
