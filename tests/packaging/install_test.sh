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
  "$paddock" check "$share/paddock/examples/daemon.toml" ||
    complain 'the example configuration is not valid'
}

# What bash offers for the last of these words.
bash_offers() (
  # shellcheck source=packaging/completions/paddock.bash
  source "$share/bash-completion/completions/paddock"
  COMP_WORDS=(paddock "$@") COMP_CWORD=$#
  _paddock
  printf '%s\n' "${COMPREPLY[@]}"
)

long_flags() { "$paddock" "$@" --help | sed -nE 's/^ +(-.,)? *(--[a-z-]+).*/\2/p'; }

check_words() {
  local man=$scratch/paddock.1 zsh=$share/zsh/site-functions/_paddock
  local fish=$share/fish/vendor_completions.d/paddock.fish commands command flag
  sed 's/\\-/-/g; s/\\f[BIR]//g' "$share/man/man1/paddock.1" >"$man"
  commands=$("$paddock" --help | sed -nE '/^Subcommands:/I,$s/^  ([a-z-]+) .*/\1/p')
  grep -qx run <<<"$commands" || complain 'the list of commands in --help was not understood'
  long_flags run | grep -x -- --profile >/dev/null || complain 'the list of flags was not understood'

  for command in '' $commands; do
    if [ -n "$command" ]; then
      expect_in "$man" "^\.SS $command( |$)"
      expect_in "$zsh" "^ +'$command:"
      expect_in "$fish" "^__paddock_command $command "
      grep -qx "$command" <(bash_offers '') || complain "bash does not offer $command"
    fi
    for flag in $(long_flags ${command:+"$command"}); do
      expect_in "$man" "$flag([^a-z-]|$)"
      expect_in "$zsh" "${flag}[[}]"
      expect_in "$fish" " -l ${flag#--} "
      grep -qx -- "$flag" <(bash_offers ${command:+"$command"} --) ||
        complain "bash does not offer $flag after \`paddock $command\`"
    done
  done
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
check_words
run_without_checkout
exit $status
