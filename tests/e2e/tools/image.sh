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

IMAGE_SETTINGS='"os":"linux","config":{"Env":["PATH=/opt/bin:/bin","FROM_IMAGE=yes"]}'

# A layer is given as a folder or as a tarball.
packed() { if [ -d "$1" ]; then tar -czC "$1" .; else cat "$1"; fi; }

# saved_image FOLDER NAME TARBALL... writes what `docker save` did before it took up OCI's form.
saved_image() {
  local layer files='' sums=''
  mkdir "$1"
  for layer in "${@:3}"; do
    cp "$layer" "$1"
    files+=,\"${layer##*/}\"
    sums+=,\"sha256:$(gzip -dcf "$layer" | sha256sum | cut -d' ' -f1)\"
  done
  echo "{$IMAGE_SETTINGS,\"rootfs\":{\"diff_ids\":[${sums#,}]}}" >"$1/config.json"
  echo "[{\"Config\":\"config.json\",\"RepoTags\":[\"$2\"],\"Layers\":[${files#,}]}]" \
    >"$1/manifest.json"
}

# oci_layout FOLDER TAG LAYER...
oci_layout() {
  local tag=",\"annotations\":{\"org.opencontainers.image.ref.name\":\"$2\"}"
  local layer layers='' config manifest
  for layer in "${@:3}"; do
    layers+=,$(packed "$layer" | blob "$1")
  done
  config=$(blob "$1" <<<"{$IMAGE_SETTINGS}")
  manifest=$(blob "$1" "$tag" <<<"{\"config\":$config,\"layers\":[${layers#,}]}")
  echo "{\"manifests\":[$manifest]}" >"$1/index.json"
}
