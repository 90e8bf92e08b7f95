#!/usr/bin/env bash
# Every test that the threat model names exists, and every promise has one in the quick tier.
# Usage: promises_test.sh BUILD
set -euo pipefail
status=0

list() { "$1" --gtest_list_tests | awk '/^[^ ]/ { suite = $1 } /^ / { print suite $1 }'; }
every=$(list "$1/tests/e2e_tests" && list "$1/tests/unit_tests")
quick=$(grep -v '^full\.' <<<"$every")

is_among() {
  local name=${1//./\\.}
  grep -qE "^(full\.)?(user\.|root\.)?${name//\*/.*}\$" <<<"$2"
}

rows=$(sed -n '/^| Promise /,/^$/p' docs/threat-model.md | tail -n +3)
[ "$(wc -l <<<"$rows")" -gt 40 ]
while IFS='|' read -r _ promise tests _; do
  covered=false
  read -ra names <<<"${tests//[\`,]/}"
  for name in "${names[@]}"; do
    if is_among "$name" "$quick"; then
      covered=true
    elif ! is_among "$name" "$every"; then
      echo "There is no test $name"
      status=1
    fi
  done
  if ! $covered; then
    echo "The quick tier has no test of:$promise"
    status=1
  fi
done <<<"$rows"
exit "$status"
