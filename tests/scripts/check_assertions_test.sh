#!/usr/bin/env bash
set -euo pipefail

# verdict NAME BODY
verdict() {
  if scripts/check-assertions <(printf '%s() {\n%b\n}\n' "$1" "$2") 2>/dev/null; then
    echo accepted
  else
    echo refused
  fi
}

expect() {
  [ "$(verdict "$2" "$3")" = "$1" ] && return
  echo "This should be $1 in $2: $3"
  exit 1
}

for condition in '[[ a == b ]]' '[ -e a ]' 'test -e a' '((1 < 2))' '! grep a b' 'grep -q a b' \
  'logged box a'; do
  expect refused Suite.Name "  $condition"
  expect refused helper "  $condition\n  true"
  expect accepted helper "  true\n  $condition"
  expect accepted Suite.Name "  $condition ||\n    skip why"
  expect accepted Suite.Name "  cat >script <<'END'\n  $condition\nEND"
done
