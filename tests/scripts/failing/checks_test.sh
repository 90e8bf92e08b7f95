# shellcheck shell=bash
# For harness_test.sh. Each test of Wrong must fail, on its last line, and Right must pass.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

# tags for all: user-only

Right.EveryCheck() {
  echo secret >file
  same "$(cat file)" secret
  same_lines secret <file
  differs a b
  holds abc a c
  lacks "$(cat file)" other
  starts abc ab
  ends abc bc
  matches abc '^a.c$'
  compare 1 -lt 2
  present file
  absent missing
  exits 3 sh -c 'echo out; echo err >&2; exit 3'
  same "$out $err $code" 'out err 3'
  fails false
  finds_none grep other file
  becomes secret cat file
  arrange mount -t tmpfs none .git
  absent .git/HEAD
}

Right.Skipped() {
  needs_data nothing-of-this-name
  false
}

Wrong.Same() {
  same "$(rev <<<owt)" three
}

Wrong.SameLines() {
  same_lines two <<<three
}

Wrong.Differs() {
  differs a a
}

Wrong.Holds() {
  holds abc a d
}

Wrong.HoldsNothing() {
  holds abc ''
}

Wrong.Lacks() {
  lacks abc d b
}

Wrong.LacksInAMissingFile() {
  lacks "$(cat missing)" secret
}

Wrong.LacksNothing() {
  lacks abc
}

Wrong.Starts() {
  starts abc bc
}

Wrong.Ends() {
  ends abc ab
}

Wrong.Matches() {
  matches abc '^b'
}

Wrong.Compare() {
  compare 2 -lt 2
}

Wrong.CompareNoNumber() {
  compare '' -lt 2
}

Wrong.Present() {
  present missing
}

Wrong.AbsentBrokenLink() {
  ln -s missing link
  absent link
}

Wrong.Exits() {
  exits 2 false
}

Wrong.Fails() {
  fails true
}

Wrong.FailsForWantOfTheProgram() {
  fails no-such-program
}

Wrong.FailsGrep() {
  fails grep secret missing
}

Wrong.FindsNone() {
  finds_none grep secret <<<secret
}

Wrong.FindsNoneInAMissingFile() {
  finds_none grep secret missing
}

Wrong.NeverLoggedInNoSandbox() {
  never_logged missing secret
}

Wrong.ACommandInAPipeline() {
  false | true
}

Wrong.Arrange() {
  arrange false
}
