# shellcheck shell=bash
# The checks of the end-to-end tests. One that does not hold records its line, what it expected and
# what it got, and ends the test.

# Any command that fails fails the test, also inside $(...), where bash itself would go on.
# So `lacks "$(cat file)" text` cannot pass for want of the file.
be_strict() {
  set -eEuo pipefail
  shopt -s inherit_errexit
  trap 'command_failed "${PIPESTATUS[*]}" "$BASH_COMMAND"' ERR
}

command_failed() {
  # After the first failure, each shell around it fails too.
  [ -s "$RESULTS/failures" ] || fail "this ended with $1: $2"
}

# fail LINE...
fail() {
  local frame file line place='' trace=''
  for ((frame = 1; frame < ${#BASH_SOURCE[@]}; frame++)); do
    file=${BASH_SOURCE[frame]#"$SOURCE/"}
    line=${BASH_LINENO[frame - 1]}
    [[ $file != tests/e2e/harness/* ]] || continue
    place=${place:-$file$'\n'$line}
    trace+="  $file:$line: $(sed -n "${line}s/^ *//p" "$SOURCE/$file")"$'\n'
  done
  printf '%s\n%s%s\0' "${place:-tests/e2e/harness/run$'\n'1}" "$trace" "$(printf '%s\n' "$@")" \
    >>"$RESULTS/failures"
  exit 1
}

# mismatch EXPECTED ACTUAL [LINE...]
mismatch() { fail "expected: $(shown "$1")" "  actual: $(shown "$2")" "${@:3}"; }

shown() {
  local text=${1:0:4000}
  printf %s "${text//$'\n'/$'\n          '}"
  [ ${#1} -le 4000 ] || printf '... (%s characters in all)' ${#1}
}

# takes LEAST MOST COUNT keeps a check from passing because it was given nothing to check.
takes() {
  if (($3 < $1 || $3 > $2)); then fail "${FUNCNAME[1]} cannot take $3 arguments"; fi
}

# Values. The actual one comes first.

# same ACTUAL EXPECTED
same() {
  takes 2 2 $#
  [ "$1" = "$2" ] || mismatch "'$2'" "'$1'"
}

# same_lines ACTUAL <<END, for a longer expected text.
same_lines() {
  takes 1 1 $#
  same "$1" "$(cat)"
}

# differs ACTUAL OTHER
differs() {
  takes 2 2 $#
  [ "$1" != "$2" ] || mismatch "anything but '$2'" "'$1'"
}

# holds TEXT PART...
holds() {
  local part
  takes 2 99 $#
  for part in "${@:2}"; do
    [[ -n $part && $1 == *"$part"* ]] || mismatch "a text with '$part'" "'$1'"
  done
}

# lacks TEXT PART...
lacks() {
  local part
  takes 2 99 $#
  for part in "${@:2}"; do
    [[ $1 != *"$part"* ]] || mismatch "a text without '$part'" "'$1'"
  done
}

# starts TEXT BEGINNING
starts() {
  takes 2 2 $#
  [[ -n $2 && $1 == "$2"* ]] || mismatch "a text that starts with '$2'" "'$1'"
}

# ends TEXT ENDING
ends() {
  takes 2 2 $#
  [[ -n $2 && $1 == *"$2" ]] || mismatch "a text that ends with '$2'" "'$1'"
}

# matches TEXT REGEX, an extended one, which may match any part of the whole text.
matches() {
  takes 2 2 $#
  [[ $1 =~ $2 ]] || mismatch "a text that matches $2" "'$1'"
}

# compare NUMBER -lt|-le|-gt|-ge BOUND
compare() {
  takes 3 3 $#
  test "$1" "$2" "$3" || mismatch "a number that is $2 $3" "'$1'"
}

# Files.

# present PATH...
present() {
  local path
  takes 1 99 $#
  for path in "$@"; do
    [ -e "$path" ] || mismatch "a file at $path" 'none'
  done
}

# absent PATH..., where not even a broken link may be.
absent() {
  local path said
  takes 1 99 $#
  for path in "$@"; do
    said=$(ls -ld -- "$path" 2>&1) || [[ $said != *'No such file'* ]] || continue
    mismatch "no file at $path" "$said"
  done
}

# Commands. These leave the command's stdout in $out, its stderr in $err and its status in $code.

out='' err='' code=''

# attempt COMMAND... checks nothing. Files hold the output, as a daemon may keep a pipe open.
attempt() {
  local capture=$RESULTS/capture.$BASHPID.${#FUNCNAME[@]}
  local ended=0
  "$@" >"$capture.out" 2>"$capture.err" || ended=$?
  out=$(<"$capture.out") err=$(<"$capture.err") code=$ended
  rm "$capture".{out,err}
}

wrong_status() { mismatch "$1" "status $code" "  stdout: $(shown "$out")" "  stderr: $(shown "$err")"; }

# exits STATUS COMMAND...
exits() {
  takes 2 999 $#
  attempt "${@:2}"
  [ "$code" = "$1" ] || wrong_status "status $1"
}

# fails COMMAND... takes any failure of a command that ran. Prefer `exits`.
fails() {
  takes 1 999 $#
  [[ $1 != *grep && $1 != logged ]] || fail "fails would take an error of $1 for absence; use finds_none"
  attempt "$@"
  [[ $code != @(0|126|127) ]] || wrong_status 'a failure of a command that ran'
}

# finds_none COMMAND... is for grep and pgrep, which say "none" with 1 and "error" with more.
finds_none() { exits 1 "$@"; }

# Waiting, for a minute at most. The command is a plain condition, since a check would end the test.

# eventually COMMAND... repeats the command until it succeeds.
eventually() { waited_for "$@" || fail "this never came true: $*"; }

# The same as a condition, for a check that has more to say.
waited_for() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    [ "$SECONDS" -lt "$deadline" ] || return 1
    sleep 0.02
  done
}

# For `eventually not COMMAND...`.
not() { ! "$@"; }

# becomes EXPECTED COMMAND... repeats the command until it succeeds and prints that.
becomes() {
  local deadline=$((SECONDS + 60)) printed
  until printed=$("${@:2}") && [ "$printed" = "$1" ]; do
    [ "$SECONDS" -lt "$deadline" ] || mismatch "'$1', in the end" "'$printed'"
    sleep 0.02
  done
}

# Other outcomes.

# skip REASON
skip() {
  echo "$1" >>"$RESULTS/skipped"
  exit 0
}

# figure TEXT prints a measurement, also when the test passes.
figure() { echo "$1" >>"$RESULTS/figures"; }
