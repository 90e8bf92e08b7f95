# shellcheck shell=bash
# Commands through the API: what they are given, what is kept of them, and the gate before them.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/orchestrator/kit.sh
source "$SOURCE/tests/e2e/orchestrator/kit.sh"

BOX=/v1/sandboxes/box

# members NAME... prints those members of the reply on stdin.
members() { query "*(repr(rows[0].get(name)) for name in '$*'.split())"; }

# waited MEMBERS runs a command to its end, and prints the reply.
waited() { api $BOX/exec -d "{\"wait\": true, $1}"; }

# begun MEMBERS starts a command, and prints its number.
begun() { api $BOX/exec -d "{$1}" | members process; }

# refused STATUS MEMBERS WORDS
refused() {
  answers "$1" api $BOX/exec -d "{$2}"
  holds "$(<"$SCRATCH/reply")" "$3"
}

listed() { api "$BOX/processes?${1:-}" | query '*(each["process"] for each in rows[0]["processes"])'; }

Exec.HonoursVariablesFolderAndInput() {
  mkdir sub
  start_sandbox box
  show='"command": ["sh", "-c", "echo $FOO $PWD; cat >&2; exit 3"]'
  same "$(waited "$show"', "env": {"FOO": "bar"}, "cwd": "sub", "stdin": "é\n"' |
    members stdout stderr exit_code reason truncated)" "'bar $PWD/sub\\n' 'é\\n' 3 'exited' False"
  same "$(waited "$show"', "environment": {"FOO": "old"}, "folder": "/tmp"' |
    members stdout stderr)" "'old /tmp\\n' ''"
  same "$(waited '"command": ["printf", "\\377"]' | members stdout_base64)" "'/w=='"
  head -c 3000000 /dev/zero | tr '\0' x | sed 's/.*/{"wait":true,"command":["wc","-c"],"stdin":"&"}/' >~/large
  same "$(api $BOX/exec -d @"$HOME/large" | members stdout)" "'3000000\\n'"

  touch='"command": ["touch", "'$PWD'/ran"]'
  refused 400 "$touch"', "cwd": "absent"' "cannot enter $PWD/absent"
  refused 400 "$touch"', "folder": "'"$PWD"'/absent"' "cannot enter $PWD/absent"
  refused 400 "$touch"', "folder": "/tmp", "cwd": "sub"' 'does not go with'
  refused 400 "$touch"', "env": {"A=B": ""}' 'A=B'
  refused 400 "$touch"', "stdin": "", "terminal": {}' 'does not go with'
  refused 400 "$touch"', "timeout_ms": -1' 'a timeout is'
  absent ran
}

Exec.NeverFallsBackToTheTopOfACopy() {
  mkdir sub
  touch sub/file
  echo 'files.mode = "copy"' >~/copy.toml
  start_sandbox box -p ~/copy.toml
  for folder in /workspace/sub "$PWD/sub"; do
    same "$(waited '"command": ["pwd"], "folder": "'"$folder"'"' | members stdout)" "'/workspace/sub\\n'"
  done
  same "$(cd sub && paddock exec box -- pwd)" /workspace/sub
  same "$(cd / && paddock exec box -- pwd)" /workspace
  mkdir later
  cd later
  exits 125 paddock exec box -- pwd
  holds "$err" 'cannot enter /workspace/later'

  paddock stop box
  answers 400 api $BOX/start -d '{"command": ["true"], "folder": "'"$PWD"'"}'
  holds "$(<"$SCRATCH/reply")" 'no such folder'
  answers 400 api $BOX/start -d '{"command": ["true"], "environment": {"FOO": "bar"}}'
  holds "$(<"$SCRATCH/reply")" 'cannot set FOO'
  answers 200 api $BOX/start -d '{"command": ["true"], "folder": "'"${PWD%/*}"'/sub"}'
}

Exec.SaysWhenOutputIsCutAndBoundsWhatItKeeps() {
  start_sandbox box
  large='"command": ["sh", "-c", "yes | head -c 3000000; echo end; yes | head -c 1048576 >&2"]'
  same "$(waited "$large" | query '[(r["truncated"], r["stdout_bytes"], len(r["stdout"]),
    r["stdout"][-4:], len(r["stderr"])) for r in rows][0]')" "(True, 3000004, 1048576, 'end\\n', 1048576)"
  for _ in {1..8}; do waited "$large" >/dev/null; done
  same "$(api $BOX/processes/2 | members stdout truncated exit_code)" "'' True 0"
  same "$(api $BOX/processes/3 | query 'len(rows[0]["stdout"])')" 1048576
}

Exec.ATimeoutEndsTheGroupWithNoDaemon() {
  start_sandbox box
  mkfifo held
  id=$(begun '"command": ["sh", "-c", "echo begun; sleep 300 >held & wait"], "timeout_ms": 2000')
  exec {held}<held
  kill_daemon
  # This ends once the command's child has.
  cat <&"$held"
  paddock ls >/dev/null
  same "$(api "$BOX/processes/$id/wait" | members exit_code reason stdout)" "124 'timeout' 'begun\\n'"
  same "$(waited '"command": ["true"], "timeout_ms": 200000' | members exit_code)" 0
}

Exec.CommandsAreKeptUntilTheyAreForgotten() {
  start_sandbox box
  waited '"command": ["sh", "-c", "echo first-$0; exit 4", "words"], "tag": "mine"' >/dev/null
  same "$(begun '"command": ["sh", "-c", "echo before; read -r line; echo $line"]')" 3
  same "$(api "$BOX/processes/3/wait?timeout_ms=1" | members state exit_code)" "'running' None"
  waited '"command": ["true"]' >/dev/null
  kill_daemon
  paddock ls >/dev/null
  same "$(listed state=running)" '1 3'
  api $BOX/processes/3/input --data-binary $'after\n'
  same "$(api $BOX/processes/3/wait | members exit_code stdout)" "0 'before\\nafter\\n'"
  same "$(begun '"command": ["sleep", "300"]')" 5

  paddock stop box
  same "$(listed state=ended)" '1 2 3 4 5'
  same "$(listed after=3)" '4 5'
  same "$(api $BOX/processes/2 | members tag exit_code stdout)" "'mine' 4 'first-words\\n'"
  holds "$(api $BOX/processes/2/output -H 'Accept: text/event-stream')" \
    "$(echo first-words | base64)" '"exit_code":4'
  answers 404 api $BOX/processes/6/wait
  paddock resume -d box
  same "$(begun '"command": ["true"]')" 6

  paddock stop box
  paddock forget box
  same "$(listed)" ''
  finds_none search_state first-words
  paddock resume -d box -- sleep 300
  waited '"command": ["true"]' >/dev/null
  paddock rm -f box
  same "$(in_database 'SELECT count(*) FROM commands')" 0
}

Exec.StoresNoOutputWhereNoneIsToBeRecorded() {
  mkdir -m 700 "$PADDOCK_HOME"
  printf '[audit]\nmax_output = 0\n' >"$PADDOCK_HOME/daemon.toml"
  paddock run -d -n box -- sh -c 'echo main; touch begun; sleep 300'
  same "$(waited '"command": ["sh", "-c", "echo printed-$0", "words"]' | members stdout truncated)" \
    "'printed-words\\n' False"
  same "$(api $BOX/processes/2 | members stdout stdout_bytes truncated)" "'' 14 True"
  eventually test -e begun
  paddock stop box
  finds_none search_state printed-words
  same "$(api $BOX/processes/1/wait | members stdout stdout_bytes)" "'' 5"
}

start_under_rules() {
  start_daemon_on_tcp
  cat >~/rules.toml <<'END'
[[tools]]
name = "exec"
argument = "command"
match = '^touch denied$'
action = "deny"

[[tools]]
kind = "shell"
match = '^touch asked$'
action = "ask"
END
  start_sandbox box -p ~/rules.toml
}

Exec.ATokenPassesTheGateByEveryWayIn() {
  start_under_rules
  for way in '["touch", "NAME"]' '["/bin/bash", "-l", "-c", "touch NAME"]' '["sh"], "stdin": "touch NAME\n"'; do
    answers 403 tcp runner $BOX/exec -d '{"wait": true, "command": '"${way/NAME/denied}}"
    holds "$(<"$SCRATCH/reply")" 'the tool rule'
    answers 200 tcp runner $BOX/exec -d '{"wait": true, "command": '"${way/NAME/free}}"
    rm free
  done
  for terminal in null '{}'; do
    shell=$BOX/processes/$(begun '"command": ["sh"], "terminal": '"$terminal")
    answers 200 tcp runner "$shell/input" --data-binary 'touch '
    answers 403 tcp runner "$shell/input" --data-binary $'denied\n'
    answers 200 tcp runner "$shell/input" --data-binary $'typed-word; exit\n'
    same "$(api "$shell/wait" | members exit_code)" 0
    rm typed-word
  done
  never_logged box 'tool.call.*typed-word'
  paddock stop box
  answers 403 tcp root $BOX/start -d '{"command": ["touch", "denied"]}'
  absent denied
  answers 200 tcp root $BOX/start -d '{"command": ["sleep", "300"]}'

  # The owner's own hands are not judged.
  paddock exec box -- touch denied
  present denied
  paddock stop box
  rm denied
  paddock resume box -- touch denied
  rm denied
  answers 403 tcp runner $BOX/start -d '{}'
  absent denied
}

waiting_approval() { api /v1/approvals | query '*(each["id"] for each in rows[0]["approvals"])' | grep .; }

Exec.ATokensCommandWaitsForApproval() {
  start_under_rules
  for way in exec start; do
    for answer in deny approve; do
      tcp root "$BOX/$way" -d '{"command": ["touch", "asked"], "attach": true}' -o ~/reply &
      eventually waiting_approval
      absent asked
      paddock "$answer" "$(waiting_approval)"
      wait $!
      [ "$answer" = approve ] || holds "$(<~/reply)" 'Paddock refused this'
    done
    rm asked
    [ "$way" = start ] || paddock stop box
  done
}

Exec.AShellsLineIsJudgedHoweverItIsPutTogether() {
  start_under_rules
  # A write that fails ends no line.
  shell=$BOX/processes/$(begun '"command": ["sh"]')
  answers 200 tcp runner "$shell/input" --data-binary 'touch '
  answers 400 tcp runner "$shell/input?at=999" --data-binary $'\n'
  answers 403 tcp runner "$shell/input" --data-binary $'denied\n'

  shell=$BOX/processes/$(begun '"command": ["sh"], "terminal": {}')
  answers 403 tcp runner "$shell/input" --data-binary $'touch denied\x04\x04'

  # An approval is not for the line that other input has made of it meanwhile.
  tcp runner "$shell/input" --data-binary $'touch asked\n' -o ~/reply &
  eventually waiting_approval
  answers 200 tcp runner "$shell/input" --data-binary 'touch changed '
  paddock approve "$(waiting_approval)"
  wait $!
  same "$(paddock log --json box | grep -c '"tool.call"')" 4
  absent denied
}

Exec.RepeatingAStartRunsASecretsCommandOnce() {
  start_under_rules
  cat >>~/rules.toml <<END
[credentials.service]
from = "command:echo >>$HOME/runs; echo made-up-Jx4Kw9Vb2Nm8Lp5Rt3Hy6"
env = "TOKEN"
hosts = ["api.example"]
END
  start_sandbox other -p ~/rules.toml
  paddock stop other
  answers 200 tcp runner /v1/sandboxes/other/start -d '{}'
  same "$(wc -l <~/runs)" 2
}
