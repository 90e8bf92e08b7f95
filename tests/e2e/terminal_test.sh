# shellcheck shell=bash
# A jail at a terminal: its keys, its size and modes, and leaving and coming back.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

JAILED_SHELL='paddock run -n box -- env PS1="jail> " bash --norc'

waits_in_the_foreground() { [[ $(ps -o stat= -C "$1") =~ S[^[:space:]]*\+ ]]; }

process_ends() {
  eventually not pgrep -f "$1"
  finds_none pgrep -f "$1"
}

# tags: root
Terminal.IsTheJailsOwnAndFollowsTheUsers() {
  term_start
  keys "$JAILED_SHELL"'; echo "left with $?"' Enter
  shows '^jail>'
  keys 'echo size $(stty size) of $(ls /dev/pts | xargs)' Enter
  shows 'size 30 100 of 0 ptmx'
  term resize-window -x 90 -y 20
  keys 'until [ "$(stty size)" = "20 90" ]; do sleep 0.05; done; echo resized $((1 + 1))' Enter
  shows 'resized 2'
  keys 'printf "\033[31m%s\033[0m\n" red' Enter
  shows '^red'
  holds "$(term capture-pane -pe)" $'\e[31mred'

  keys 'sh -c "echo sleeping \$((2 + 1)); exec sleep 60"' Enter
  shows 'sleeping 3'
  keys C-z
  shows Stopped
  keys 'fg; echo "interrupted $?"' Enter
  eventually waits_in_the_foreground sleep
  keys C-c
  process_ends '^sleep 60'

  keys 'exit 7' Enter
  shows 'left with 7'
  shows 'box ran for'
}

Terminal.CtrlZSuspendsTheRunAndCtrlCInterruptsIt() {
  term_start
  keys 'paddock run -- python3 -c "while True: print(input(6 * 7).upper())"' Enter
  shows '^42'
  keys C-z
  shows Stopped
  keys 'echo back $((1 + 1))' Enter
  shows '^back 2'

  keys fg Enter
  eventually waits_in_the_foreground python3
  keys again Enter
  shows '^AGAIN'

  keys C-c
  shows KeyboardInterrupt
  shows 'ran for'
  keys 'echo "code $?"' Enter
  shows 'code 130'
}

Terminal.CtrlCStopsAScriptThatPipesTheOutput() {
  cat >loop <<'END'
for i in 1 2; do
  paddock run -- sh -c "touch ran.$i; exec sleep 60" >/dev/null
done
END
  term_start
  keys 'bash loop' Enter
  eventually test -e ran.1
  keys C-c
  process_ends '^bash loop'
  absent ran.2
}

draw_until_a_crash() {
  stty raw -echo
  printf '\033[?1049h\033[?25l\033[?1000hdrawn'
  until [ -e crash ]; do sleep 0.02; done
  kill -KILL $$
}

# A script, unlike an interactive shell, would not restore the terminal itself.
draw_twice() {
  stty -g >usual
  for _ in 1 2; do
    paddock run -- bash draw || touch over
    read -r _
  done
}

modes() {
  term display -p 'alternate=#{alternate_on} cursor=#{cursor_flag} mouse=#{mouse_any_flag}'
}

settings() { stty -g -F "$(term display -p '#{pane_tty}')"; }

Terminal.IsPutRightAfterACrashOfTheCommandOrOfPaddock() {
  drawing='alternate=1 cursor=0 mouse=1'
  plain='alternate=0 cursor=1 mouse=0'
  script_of draw_until_a_crash >draw
  script_of draw_twice >twice
  term_start
  keys 'bash twice' Enter
  shows drawn
  same "$(modes)" "$drawing"
  differs "$(settings)" "$(cat usual)"
  touch crash
  eventually test -e over
  rm crash over
  becomes "$plain" modes
  same "$(settings)" "$(cat usual)"

  keys Enter
  becomes "$drawing" modes
  kill -KILL "$(pgrep -of '^paddock run')"
  eventually test -e over
  becomes "$plain" modes
  becomes "$(cat usual)" settings
}

Terminal.DetachesAndAttachesWithRecentOutput() {
  term_start
  keys "$JAILED_SHELL" Enter
  shows '^jail>'
  keys 'echo earlier $((1 + 1))' Enter
  shows 'earlier 2'
  keys "C-\\"
  shows 'detached; go back'
  same "$(paddock ls --json | query 'rows[0]["state"]')" running
  keys 'clear; paddock exec box -- tty' Enter
  shows /dev/pts/1

  keys clear Enter
  term clear-history
  eventually not on_screen 'earlier 2'
  lacks "$(term capture-pane -pJ -S -200)" 'earlier 2'
  keys 'paddock attach box; echo "left with $?"' Enter
  shows 'earlier 2'

  kill_daemon
  keys 'echo later $((2 + 1))' Enter
  shows 'later 3'
  keys 'exit 4' Enter
  shows 'left with 4'
  keys 'clear; paddock resume' Enter
  shows '^jail> *$'
}

# What a user settles on the first screens, in the sandbox's own home.
settle_the_first_screens() {
  cat >~/.claude.json <<END
{
  "hasCompletedOnboarding": true,
  "projects": {"$PWD": {"hasTrustDialogAccepted": true}},
  "customApiKeyResponses": {"approved": ["${ANTHROPIC_API_KEY: -20}"]}
}
END
}

Terminal.RealClaudeCodeWorksOnItsInteractiveScreen() {
  arrange start_upstream
  export PATH=$AGENTS/.bin:$PATH ANTHROPIC_API_KEY=$KEY
  jailed -n box -p claude -- "$(script_of settle_the_first_screens)"
  term_start
  keys 'paddock resume box -- claude; echo "left with $?"' Enter
  shows 'Claude Code'
  shows '❯'

  keys -l 'hello there'
  shows 'hello there'
  keys Enter
  shows '[|:] hello there'

  keys -l /exit
  shows /exit
  keys Enter
  shows 'left with 0'
  shows turn
  holds "$(paddock history box)" 'user: hello there'
}
