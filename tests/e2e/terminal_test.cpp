#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

using Terminal = EndToEnd;

TEST_F(Terminal, IsTheJailsOwnAndFollowsTheUsers) {
  ok(R"sh(
    term_start
    keys 'paddock run -n box -- env PS1="jail> " bash --norc; echo "left with $?"' Enter; shows '^jail>'
    keys 'echo size $(stty size) of $(ls /dev/pts | xargs)' Enter; shows 'size 30 100 of 0 ptmx'
    term resize-window -x 90 -y 20
    keys 'until [ "$(stty size)" = "20 90" ]; do sleep 0.05; done; echo resized $((1 + 1))' Enter; shows 'resized 2'
    keys 'printf "\033[31m%s\033[0m\n" red' Enter; shows '^red'
    term capture-pane -pe | grep $'\e\\[31mred' >/dev/null

    keys 'sh -c "echo sleeping \$((2 + 1)); exec sleep 60"' Enter; shows 'sleeping 3'
    keys C-z; shows 'Stopped'
    keys 'fg; echo "interrupted $?"' Enter; eventually sh -c 'ps -o stat= -C sleep | grep -q "S+"'
    keys C-c; eventually fails pgrep -f '^sleep 60'
    keys 'exit 7' Enter; shows 'left with 7'; shows 'box ran for')sh");
}

TEST_F(Terminal, CtrlZSuspendsTheRunAndCtrlCInterruptsIt) {
  ok(R"sh(
    term_start
    keys 'paddock run -- python3 -c "while True: print(input(6 * 7).upper())"' Enter; shows '^42'
    keys C-z; shows 'Stopped'
    keys 'echo back $((1 + 1))' Enter; shows '^back 2'
    keys 'fg' Enter; eventually sh -c 'ps -o stat= -C python3 | grep -q "S+"'
    keys 'again' Enter; shows '^AGAIN'
    keys C-c; shows KeyboardInterrupt; shows 'ran for'
    keys 'echo "code $?"' Enter; shows 'code 130')sh");
}

TEST_F(Terminal, CtrlCStopsAScriptThatPipesTheOutput) {
  ok(R"sh(
    echo 'for i in 1 2; do paddock run -- sh -c "touch ran.$i; exec sleep 60" > /dev/null; done' > loop
    term_start
    keys 'bash loop' Enter; eventually test -e ran.1
    keys C-c; eventually fails pgrep -f '^bash loop'; [ ! -e ran.2 ])sh");
}

TEST_F(Terminal, IsPutRightAfterACrashOfTheCommandOrOfPaddock) {
  ok(R"sh(
    echo 'stty raw -echo; printf "\033[?1049h\033[?25l\033[?1000hdrawn"; until [ -e crash ]; do sleep 0.02; done; kill -KILL $$' > draw
    modes() { [[ $(term display -p '#{alternate_on} #{cursor_flag} #{mouse_any_flag}') == "$1" ]]; }
    is_usual() { [[ $(stty -g -F $(term display -p '#{pane_tty}')) == $(cat usual) ]]; }
    term_start
    # A script, unlike an interactive shell, would not restore the terminal itself.
    keys 'sh -c "stty -g > usual; for i in 1 2; do paddock run -- sh draw; touch over; read x; done"' Enter
    shows drawn; modes '1 0 1'; fails is_usual
    touch crash; eventually test -e over; rm crash over
    eventually modes '0 1 0'; is_usual

    keys Enter; eventually modes '1 0 1'
    kill -KILL $(pgrep -of '^paddock run'); eventually test -e over
    eventually modes '0 1 0'; eventually is_usual)sh");
}

TEST_F(Terminal, DetachesAndAttachesWithRecentOutput) {
  ok(R"sh(
    term_start
    keys 'paddock run -n box -- env PS1="jail> " bash --norc' Enter; shows '^jail>'
    keys 'echo earlier $((1 + 1))' Enter; shows 'earlier 2'
    keys 'C-\'; shows 'detached; go back'
    has_state box running
    keys 'clear; paddock exec box -- tty' Enter; shows '/dev/pts/1'
    keys 'clear' Enter; term clear-history; eventually fails on_screen 'earlier 2'
    keys 'paddock attach box; echo "left with $?"' Enter; shows 'earlier 2'
    kill_daemon
    keys 'echo later $((2 + 1))' Enter; shows 'later 3'
    keys 'exit 4' Enter; shows 'left with 4'
    keys 'clear; paddock resume' Enter; shows '^jail> *$')sh");
}

TEST_F(Terminal, RealClaudeCodeWorksOnItsInteractiveScreen) {
  start_upstream();
  ok(R"sh(
    export PATH=$AGENTS/.bin:$PATH ANTHROPIC_API_KEY=$KEY
    # What a user settles on the first screens, in the sandbox's own home.
    cat > settle.py <<'END'
import json, os
json.dump({"hasCompletedOnboarding": True, "projects": {os.getcwd(): {"hasTrustDialogAccepted": True}},
           "customApiKeyResponses": {"approved": [os.environ["ANTHROPIC_API_KEY"][-20:]]}},
          open(os.path.expanduser("~/.claude.json"), "w"))
END
    paddock run -n box -p claude -- python3 settle.py
    term_start
    keys 'paddock resume box -- claude; echo "left with $?"' Enter; shows 'Claude Code'; shows '❯'
    keys -l 'hello there'; shows 'hello there'; keys Enter; shows '[|:] hello there'
    keys -l '/exit'; shows '/exit'; keys Enter; shows 'left with 0'; shows 'turn'
    paddock history box | grep 'user: hello there' >/dev/null)sh");
}

}  // namespace
}  // namespace paddock::e2e
