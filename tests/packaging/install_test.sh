#!/usr/bin/env bash
# Installs into a scratch prefix, checks what is there, and runs the main job without the checkout.
# Usage: install_test.sh BUILD_DIR
set -euo pipefail
checkout=$(realpath "$(dirname "$(realpath "$0")")/../..")
build=$(realpath "$1")
scratch=$(mktemp -d /var/tmp/paddock-install.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
prefix="$scratch/the prefix"
paddock=$prefix/bin/paddock
share=$prefix/share
status=0

complain() {
  echo "FAILED: $1" >&2
  status=1
}

expect_in() { grep -qE -- "$2" "$1" || complain "${1#"$prefix"/} lacks $2"; }

# Installs from a copy of the top script, which is what writes the manifest: the build folder may
# be another user's, and its own manifest is the record of a real install.
install_to_prefix() {
  sed "/^ *file(WRITE /s|\"[^\"]*/\\([^/]*\\)\"|\"$scratch/\\1\"|" "$build/cmake_install.cmake" \
    >"$scratch/install.cmake"
  env -u DESTDIR cmake -DCMAKE_INSTALL_PREFIX="$prefix" -P "$scratch/install.cmake" >/dev/null
  diff <(sort "$scratch/install_manifest.txt") <(find "$prefix" -type f | sort) ||
    complain 'the manifest is not the list of installed files'
}

check_paths() {
  local units=$prefix/lib/systemd/system
  expect_in "$units/paddock.service" "^ExecStart=\"$paddock\" daemon "
  expect_in "$units/paddock-launcher.service" "^ExecStart=\"$paddock\" launcher "
  expect_in "$units/paddock.socket" '^ListenStream='
  expect_in "$prefix/lib/sysusers.d/paddock.conf" '^u paddock '
  expect_in "$share/paddock/apparmor/paddock" "^profile paddock \"$paddock\" "
  if grep -rIlE '@PADDOCK_[A-Z]+@' "$prefix"; then complain 'a template was not filled in'; fi
  "$paddock" check "$share"/paddock/examples/profiles/*.toml ||
    complain 'an example profile is not valid'
  cmp "$share/paddock/prometheus/alerts.yml" "$checkout/config/prometheus/alerts.yml"
  "$paddock" check "$share/paddock/examples/daemon.toml" ||
    complain 'the example configuration is not valid'
}

# The end-to-end tests try what the build has made in the shells themselves.
check_described() {
  local pair
  for pair in bash:bash-completion/completions/paddock zsh:zsh/site-functions/_paddock \
    fish:fish/vendor_completions.d/paddock.fish; do
    cmp "$build/described/paddock.${pair%%:*}" "$share/${pair#*:}" ||
      complain "the completion for ${pair%%:*} is not the build's"
  done
  expect_in "$share/man/man1/paddock.1" '^\.SS audit verify'
  expect_in "$share/man/man1/paddock.1" '^\.SH EXIT STATUS'
}

# The demonstration's second stage runs in the namespaces that its caller made.
run_without_checkout() {
  local as_user=()
  [ "$(id -u)" -eq 0 ] || as_user=(--map-current-user --keep-caps)
  cp -r "$checkout/examples/quickstart" "$scratch/quickstart"
  mkdir "$scratch/demo"
  cd "$scratch"
  # shellcheck disable=SC2016 # the inner shell expands them
  env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin \
    unshare "${as_user[@]}" --net --mount --pid --kill-child --mount-proc sh -ec '
      mount -t tmpfs hidden "$1"
      mount -t tmpfs hidden "$2"
      exec quickstart/demo "$3" "$PWD/demo"' - "$build" "$checkout" "$paddock" \
    >"$scratch/demo.log" 2>&1 || complain 'the demonstration failed'
  expect_in "$scratch/demo.log" 'So far you have said: My name is Ada\. \| What did I tell you\?'
  [ $status -eq 0 ] || cat "$scratch/demo.log" >&2
}

install_to_prefix
check_paths
check_described
run_without_checkout
exit $status
