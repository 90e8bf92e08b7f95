# shellcheck shell=bash
# What a terminal offers at Ctrl-], and what is allowed for a project or always.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

set_up_Suggestions() { arrange start_upstream; }

# enter_box [OPTION...] opens a shell in a jail, at the terminal.
enter_box() {
  term_start
  keys "paddock run -n box $* -- env 'PS1=jail> ' bash --norc" Enter
  shows 'jail> *$'
}

# answer QUESTION LETTER. The prompt drops what is typed before it has asked.
answer() {
  eventually asks_last "$1"
  keys "$2" Enter
}
asks_last() {
  local shown
  shown=$(term capture-pane -pJ)
  [[ $(tail -n 2 <<<"$shown") =~ $1.*leave\ it:\ *$ ]]
}

reaches() { paddock run -- curl -fsS -o /dev/null "https://$1/" </dev/null; }
screen() { term capture-pane -pJ -S -200; }

# seconds_for URL prints how many whole seconds a request takes in the box.
seconds_for() {
  paddock exec box -- curl -s -o /dev/null -w '%{time_total}' "$1" </dev/null | cut -d. -f1
}

Suggestions.AnUnlistedHostWaitsForTheUserAndIsAllowedOnce() {
  enter_box
  keys 'curl https://allowed.example/' Enter
  shows 'press Ctrl-\] - no rule allows allowed.example'
  keys C-]
  shows 'wants to connect to allowed.example'
  # Longer than it waits for the key.
  sleep 6
  same "$(upstream_saw 'len(rows)')" 0
  answer 'o: once' o
  shows 'hello from allowed.example'
  never_logged box net.refused
  exits 22 reaches allowed.example

  keys 'curl http://other.example/' Enter
  shows 'no rule allows other.example'
  keys C-]
  answer 'o: once' n
  shows 'Paddock refused GET other.example'
}

Suggestions.AHostIsKeptForTheProjectOrAlways() {
  enter_box
  keys 'curl https://allowed.example/; curl https://other.example/' Enter
  shows 'no rule allows allowed.example'
  keys C-]
  answer 'o: once' p
  shows 'no rule allows other.example'
  keys C-]
  answer 'o: once' a
  shows 'hello from other.example'
  same "$(paddock allow --list)" $'always   other.example\nproject  allowed.example'
  exits 0 reaches allowed.example

  git init -q ~/second
  cd ~/second || exit
  exits 22 reaches allowed.example
  exits 0 reaches other.example
  paddock allow --remove other.example
  exits 22 reaches other.example
  exits 125 paddock allow --remove other.example
}

Suggestions.ThePresetThatCoversAHostIsOffered() {
  enter_box
  keys 'curl https://pypi.org/' Enter
  shows 'no rule allows pypi.org'
  keys C-]
  answer 'p: that preset' p
  answer 'o: once' p
  shows 'Allowed'
  same "$(paddock allow --list)" 'project  preset pypi'
  exits 0 paddock explain -n box https://files.pythonhosted.org/
  exits 0 paddock explain https://files.pythonhosted.org/
  exits 1 paddock explain POST https://pypi.org/

  # Its hosts are those of the user's own npm.
  keys Enter 'curl https://registry.npmjs.org/' Enter
  shows 'no rule allows registry.npmjs.org'
  keys C-]
  shows 'The preset npm allows'
}

Suggestions.OnlyAFewHostsWaitAndEachOnlyOnce() {
  echo 'network.deny = ["other.example"]' >~/p.toml
  enter_box -p ~/p.toml
  compare "$(seconds_for https://other.example/)" -lt 4
  lacks "$(screen)" 'Ctrl-]'
  compare "$(seconds_for https://allowed.example/)" -ge 4
  compare "$(seconds_for https://allowed.example/)" -lt 4
  compare "$(seconds_for https://two.example/)" -ge 4
  compare "$(seconds_for https://three.example/)" -ge 4
  compare "$(seconds_for https://four.example/)" -lt 4
  lacks "$(screen)" four.example
}

Suggestions.WithoutATerminalNothingWaits() {
  paddock run -d -n box -- sleep 200 </dev/null
  compare "$(seconds_for https://allowed.example/)" -lt 4
  was_logged box net.refused
}

Suggestions.AllowProjectReachesRunningAndLaterJails() {
  paddock run -d -n box -- sleep 200 </dev/null
  exits 22 reaches allowed.example
  paddock allow --project allowed.example
  exits 0 reaches allowed.example
  exits 0 paddock exec box -- curl -fsS https://allowed.example/
  same "$(git status --porcelain)" ''

  exits 125 paddock allow --project 'not a rule'
  exits 125 paddock allow box --project other.example
  exits 125 paddock allow
  PADDOCK_SOCKET=$PADDOCK_HOME/paddock.sock exits 125 paddock allow --project other.example
  holds "$err" 'ask the operator'
  same "$(paddock allow --list)" 'project  allowed.example'
}

Suggestions.ALineThatPaddockDidNotWriteAllowsNothing() {
  paddock allow --always allowed.example
  echo other.example >>~/.config/paddock/allowed
  exits 0 reaches allowed.example
  exits 22 reaches other.example
  holds "$err" 'they do not count'
  : >~/.config/paddock/allowed
  exits 22 reaches allowed.example
}

Suggestions.AServerGetsOneHintAndIsPublished() {
  echo served >page
  enter_box
  keys 'python3 -m http.server -b 127.0.0.1 8123' Enter
  shows 'a server listens on port 8123, or: paddock publish box 8123'
  exits 7 curl -s http://127.0.0.1:8123/page
  keys C-]
  answer 'y: publish' y
  shows 'Published at'
  same "$(curl -s http://127.0.0.1:8123/page)" served
}

Suggestions.APortIsNewsOnlyOnce() {
  enter_box
  keys 'python3 -m http.server -b 127.0.0.1 8123' Enter
  shows 'listens on port 8123'
  keys C-]
  answer 'y: publish' n
  shows 'Not published'
  keys C-c 'python3 -m http.server -b 127.0.0.1 8123 & python3 -m http.server -b 127.0.0.1 8124' Enter
  shows 'listens on port 8124'
  keys C-]
  answer 'y: publish' n
  sleep 1
  same "$(screen | grep -c 'publish it as localhost:8123')" 1
}

paste_text() {
  term set-buffer -- "$1"
  term paste-buffer -p
}

Suggestions.APastedFileIsLetInOnlyWhenTheUserSaysSo() {
  mkdir ~/shots
  echo picture >~/shots/'a b.png'
  echo private >~/shots/other
  enter_box
  keys -l "printf '\\e[200~%s\\e[201~' $HOME/shots/other; echo printed\$?"
  keys Enter
  shows printed0
  lacks "$(screen)" 'Ctrl-]'

  paste_text "'$HOME/shots/a b.png' "
  shows 'press Ctrl-\] - let in the pasted file'
  exits 1 paddock exec box -- cat ~/shots/'a b.png'
  keys C-]
  answer 'y: let a read-only copy in' y
  shows 'It is in, at the same path'
  same "$(paddock exec box -- cat ~/shots/'a b.png')" picture
  same "$(paddock exec box -- ls ~/shots)" 'a b.png'

  paste_text ~/shots/other
  shows 'pasted file .*/oth'
  keys C-]
  answer 'y: let a read-only copy in' n
  shows 'Not let in'
  exits 1 paddock exec box -- cat ~/shots/other
}

Suggestions.APastedFileNeverReplacesOneThatTheJailHas() {
  echo outside >~/note
  enter_box
  paddock exec box -- bash -c 'echo inside >~/note'
  paste_text ~/note
  shows 'let in the pasted file'
  keys C-]
  answer 'y: let a read-only copy in' y
  shows 'so it is at /tmp/pasted-'
  same "$(paddock exec box -- bash -c 'cat ~/note /tmp/pasted-*/note')" $'inside\noutside'
}
