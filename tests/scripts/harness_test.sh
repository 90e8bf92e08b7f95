#!/usr/bin/env bash
# The end-to-end checks fail when they should, and say where and why. Usage: harness_test.sh BUILD
set -euo pipefail
harness=$1/tests/e2e_tests
cases=tests/scripts/failing
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

expect() {
  grep -qF -- "$1" "$scratch/report" && return
  cat "$scratch/report"
  echo "The report above lacks: $1"
  exit 1
}

if "$harness" "$cases" >"$scratch/report"; then
  echo 'Tests that must fail have passed.'
  exit 1
fi
expect '[       OK ] user.Right.EveryCheck'
expect '[  SKIPPED ] user.Right.Skipped'
grep -oE '^Wrong\.\w+' "$cases/checks_test.sh" | while read -r name; do
  line=$(awk -v name="$name()" '$1 == name { inside = 1 } inside && /^}/ { print NR - 1; exit }' \
    "$cases/checks_test.sh")
  expect "[  FAILED  ] user.$name ("
  expect "  $cases/checks_test.sh:$line: "
done
# shellcheck disable=SC2016 # the line as it is written
expect ': same "$(rev <<<owt)" three'
expect "expected: 'three'"
expect "  actual: 'two'"

if "$harness" --gtest_filter=user.Right.Renamed "$cases" >"$scratch/report" 2>&1; then
  echo 'A test that does not exist has passed.'
  exit 1
fi
expect 'No test matches'

# refuses TEXT_OF_A_FILE MESSAGE
refuses() {
  printf '%b\n' "$1" >"$scratch/bad_test.sh"
  if "$harness" --gtest_list_tests "$scratch" >"$scratch/report" 2>&1; then
    echo "This file was accepted: $1"
    exit 1
  fi
  expect "$2"
}
refuses '# tags: fast\nA.B() {\n}' "bad_test.sh:2: 'fast' is none of the tags"
refuses '# tags: full\n\nA.B() {\n}' 'tags belong on the line before a test'
refuses '# tag: root\nA.B() {\n}' 'tags are written'
refuses 'A.B() { true; }' 'a test begins with a line of the form'
refuses 'A.B() {\n}\nA.B() {\n}' 'A.B is there twice'
refuses 'helper() {\n}' 'has no test'

printf '%s\n}\n' 'A.Plain() {' $'# tags: root\nA.Root() {' $'# tags: full\nA.Full() {' \
  $'# tags: root-only\nA.Service() {' >"$scratch/bad_test.sh"
"$harness" --gtest_list_tests "$scratch" | xargs >"$scratch/report"
expect 'user.A. Plain Root full.root.A. Plain Full root.A. Root Service full.user.A. Full'
