# shellcheck shell=bash
# Commands and terminals, through E2B's unmodified SDK.
# shellcheck source=tests/e2e/e2b/kit.sh
source "$SOURCE/tests/e2e/e2b/kit.sh"

E2bCommands.RunInTheForeground() {
  start_e2b
  sdk commands foreground
}

E2bCommands.RunInTheBackground() {
  start_e2b
  sdk commands background
}

E2bCommands.HaveDeadlinesKeepalivesAndTags() {
  start_e2b
  sdk commands deadlines
}

E2bCommands.RunAtATerminal() {
  start_e2b
  sdk commands terminal
}

E2bCommands.LoseNoOutputToASlowReader() {
  start_e2b
  sdk commands slowReader
}

E2bCommands.OutliveTheDaemon() {
  start_e2b
  left=$(sdk commands leaveRunning)
  kill_daemon
  paddock ls >/dev/null
  sdk commands comeBack "${left% *}" "${left#* }"
}

E2bCommands.ATokenOpensNoOtherSandbox() {
  start_e2b
  sdk commands tokenOpensNoOther
}

E2bCommands.AreDeniedOrApproved() {
  cat >~/ruled.toml <<'END'
[[tools]]
name = "exec"
argument = "command"
match = '^touch /tmp/denied$'
action = "deny"

[[tools]]
kind = "shell"
match = '^touch /tmp/asked$'
action = "ask"
END
  start_e2b '[profiles]' "ruled = \"$HOME/ruled.toml\""
  sdk commands gate ruled
}

# tags: root-only
E2bCommands.RunOnAService() {
  start_e2b_service
  sdk commands foreground
  sdk commands background
  sdk commands terminal
}
