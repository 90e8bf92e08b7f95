#!/usr/bin/env bash
# Where there is no dpkg, the build names the distribution's packages and installs nothing.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

said_with() {
  mkdir "$scratch/$1"
  ln -s /bin/false "$scratch/$1/$1"
  ln -s "$(command -v grep)" "$scratch/$1"
  PATH=$scratch/$1 /bin/bash -ec 'source scripts/packages.sh; need_build_packages' 2>&1
}

said_with dnf | grep 'sudo dnf install gcc-c++ .* libseccomp-devel '
said_with pacman | grep 'sudo pacman -S --needed gcc .* libseccomp '
said_with other | grep 'what these packages hold: g++ .* libseccomp-dev '
