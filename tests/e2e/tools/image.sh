# shellcheck shell=bash
# Small root trees and images, made of the host's own programs.

# small_root FOLDER PROGRAM... makes a tree with those programs and their libraries.
small_root() {
  local program libraries file
  mkdir -p "$1"/{bin,etc,lib,lib64,usr/bin}
  for program in sh "${@:2}"; do
    program=$(type -P "$program")
    cp "$program" "$1/bin/"
    libraries=$(ldd "$program" | grep -o '/[^ ]*')
    for file in $libraries; do
      cp -Lu --parents "$file" "$1"
    done
  done
  echo 'root:x:0:0::/:/bin/sh' >"$1/etc/passwd"
}

# blob FOLDER [MORE_JSON] stores stdin in that layout, and prints its descriptor.
blob() {
  local sum
  mkdir -p "$1/blobs/sha256"
  sum=$(tee "$1/blobs/new" | sha256sum | cut -d' ' -f1)
  mv "$1/blobs/new" "$1/blobs/sha256/$sum"
  printf '{"digest":"sha256:%s"%s}' "$sum" "${2:-}"
}

# oci_layout FOLDER TAG LAYER_FOLDER...
oci_layout() {
  local settings='{"os":"linux","config":{"Env":["PATH=/opt/bin:/bin","FROM_IMAGE=yes"]}}'
  local tag=",\"annotations\":{\"org.opencontainers.image.ref.name\":\"$2\"}"
  local layer layers='' config manifest
  for layer in "${@:3}"; do
    layers+=,$(tar -czC "$layer" . | blob "$1")
  done
  config=$(blob "$1" <<<"$settings")
  manifest=$(blob "$1" "$tag" <<<"{\"config\":$config,\"layers\":[${layers#,}]}")
  echo "{\"manifests\":[$manifest]}" >"$1/index.json"
}
