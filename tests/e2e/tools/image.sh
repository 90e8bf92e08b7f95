# shellcheck shell=bash
# Small root trees and images, made of the host's own programs.

# small_root FOLDER PROGRAM... makes a tree with those programs and their libraries.
small_root() {
  local program file
  mkdir -p "$1"/{bin,etc,lib,lib64,usr/bin}
  for program in sh "${@:2}"; do
    program=$(type -P "$program")
    cp "$program" "$1/bin/"
    for file in $(ldd "$program" | grep -o '/[^ ]*'); do cp -Lu --parents "$file" "$1"; done
  done
  echo 'root:x:0:0::/:/bin/sh' >"$1/etc/passwd"
}

# Stores stdin in the layout, and prints its descriptor.
blob() {
  local sum
  mkdir -p "$1/blobs/sha256"
  sum=$(tee "$1/blobs/new" | sha256sum | cut -d' ' -f1)
  mv "$1/blobs/new" "$1/blobs/sha256/$sum"
  printf '{"digest":"sha256:%s"%s}' "$sum" "${2:-}"
}

# oci_layout FOLDER TAG LAYER_FOLDER...
oci_layout() {
  local layer layers=() config manifest IFS=,
  for layer in "${@:3}"; do layers+=("$(tar -czC "$layer" . | blob "$1")"); done
  config=$(echo '{"os":"linux","config":{"Env":["PATH=/opt/bin:/bin","FROM_IMAGE=yes"]}}' | blob "$1")
  manifest=$(echo "{\"config\":$config,\"layers\":[${layers[*]}]}" |
    blob "$1" ",\"annotations\":{\"org.opencontainers.image.ref.name\":\"$2\"}")
  echo "{\"manifests\":[$manifest]}" >"$1/index.json"
}
