# shellcheck shell=bash
# What passes between a jailed command and its caller, and how programs in the home get into a jail.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

# file_is FILE TEXT compares trailing newlines too.
file_is() { same "$(cat "$1" && echo '<end>')" "$2<end>"; }

Streams.ExitStatusPassesThrough() {
  for status in 0 1 42 255; do
    same "$(code_of jailed "exit $status" 2>said)" "$status"
    file_is said ''
  done
  exits 139 jailed 'kill -SEGV $$'

  exits 127 paddock run -- no-such-command
  holds "$err" no-such-command
  touch plain
  exits 126 paddock run -- ./plain
  exits 125 paddock run --no-such-flag -- true
}

compare_late() {
  sleep 1
  cmp - "$1"
}

Streams.BinaryInputAndOutputAreExact() {
  head -c 20000000 /dev/urandom >data
  paddock run -- cat < <(cat data) | cmp - data
  paddock run -- sh -c 'cat >&2' <data 2>copy
  cmp copy data
  paddock run -- cat data | compare_late data

  same "$(paddock run -- wc -c </dev/null)" 0
  same "$(paddock run -- wc -c <&-)" 0
}

# Lets 3 MiB through between kills, so each falls in mid-stream.
copy_while_killing_the_daemon() {
  for signal in KILL TERM KILL KILL TERM KILL; do
    dd bs=1M count=3 iflag=fullblock status=none
    kill_daemon "-$signal"
  done
  cat
}

Streams.NoByteIsLostOrRepeatedWhenTheDaemonRestarts() {
  head -c 24M /dev/urandom >data
  paddock run -- cat <data | copy_while_killing_the_daemon >copy
  cmp data copy
}

Streams.ArgumentsAreExact() {
  arguments=('' 'a b' -- --rm '[x,y]' $'\xff\n\e' "$(head -c 100000 /dev/zero | tr '\0' x)")
  paddock run -- printf '<%s>' "${arguments[@]}" >printed
  printf '<%s>' "${arguments[@]}" | cmp - printed
}

count_on_both_streams() {
  for odd in $(seq 1 2 999); do
    echo "$odd"
    echo $((odd + 1)) >&2
  done
}

Streams.StdoutAndStderrStayApartOrInOrder() {
  jailed 'echo out > /dev/stdout; echo err > /dev/stderr' >stdout 2>stderr
  file_is stdout $'out\n'
  file_is stderr $'err\n'
  paddock run -- bash -c "$(script_of count_on_both_streams)" 2>&1 | diff - <(seq 1000)
}

write_to_a_reader_that_leaves() {
  paddock run -- yes | head -1
  echo "${PIPESTATUS[*]}"
}

read_from_a_writer_that_stays() {
  yes | paddock run -- head -1
  echo "${PIPESTATUS[*]}"
}

write_to_a_full_disk() { paddock run -- echo lost >/dev/full; }

Streams.AClosedOrFullOutputIsNotHidden() {
  exits 0 write_to_a_reader_that_leaves
  same "$out" $'y\n141 0'
  exits 125 write_to_a_full_disk
  holds "$err" 'No space left'
  exits 0 read_from_a_writer_that_stays
  same "$out" $'y\n141 0'
}

wait_for_signal() {
  trap 'echo "got $1"; exit 9' "$1"
  sleep 60 &
  touch "ready.$1"
  wait
}

# tags: root
Streams.SignalsReachTheCommand() {
  # Without job control, bash has a command in the background ignore INT and QUIT.
  set -m
  for signal in TERM INT HUP QUIT USR1; do
    paddock run -- bash -c "$(script_of wait_for_signal)" waiter "$signal" >said &
    eventually test -e "ready.$signal"
    kill "-$signal" $!
    exits 9 wait $!
    same "$(cat said)" "got $signal"
  done
  set +m

  paddock run -- sh -c 'touch ready; exec sleep 60' &
  eventually test -e ready
  kill $!
  exits 143 wait $!
}

Streams.AKilledClientTakesItsJailAlong() {
  paddock run -d -n kept -- sleep 200
  paddock run -n held -- sh -c 'touch ready; sleep 200' &
  eventually test -e ready
  kill -KILL $!
  eventually has_state held stopped
  in_state kept running
}

# write_program PATH <<END
write_program() {
  cat >"$1"
  chmod +x "$1"
}

# tags: root
Programs.RunFromLocalBinWithoutItsNeighbours() {
  mkdir -p ~/.local/{bin,lib,share/tool/1.0,share/keyrings}
  echo secret | tee ~/.local/share/keyrings/login ~/.local/bin/neighbour ~/.netrc
  write_program ~/.local/share/tool/1.0/tool <<'END'
#!/bin/sh
cd
find . -path ./project -prune -o ! -type d -print | sort
END
  ln -s ../share/tool/1.0/tool ~/.local/bin/tool
  same_lines "$(PATH=~/.local/bin:$PATH paddock run -- tool)" <<'END'
./.local/bin/tool
./.local/share/tool/1.0/tool
END
}

Programs.RunFromNvm() {
  prefix=~/.nvm/versions/node/v20
  mkdir -p "$prefix"/{bin,etc,lib/node_modules/{tool,dependency}}
  cp /usr/bin/node "$prefix/bin/node"
  echo secret | tee ~/.npmrc "$prefix/etc/npmrc"
  echo 'module.exports = 42' >"$prefix/lib/node_modules/dependency/index.js"
  write_program "$prefix/lib/node_modules/tool/cli.js" <<'END'
#!/usr/bin/env node
const sees = (path) => require("fs").existsSync(process.env.HOME + path);
console.log(require("dependency"), process.execPath.includes(".nvm"));
console.log(sees("/.npmrc"), sees("/.nvm/versions/node/v20/etc"));
END
  ln -s ../lib/node_modules/tool/cli.js "$prefix/bin/tool"
  same "$(PATH=$prefix/bin:$PATH paddock run -- tool)" $'42 true\nfalse false'
  same "$(PATH=$prefix/bin:$PATH tool)" $'42 true\ntrue true'
}

# Without pip, this needs only the standard library.
Programs.RunFromAVirtualenv() {
  venv=~/envs/one
  python3 -m venv --without-pip "$venv"
  echo secret >~/envs/notes
  packages=("$venv"/lib/python3*/site-packages)
  cat >"${packages[0]}/installed.py" <<'END'
import os
print(42, os.path.exists(os.path.expanduser("~/envs/notes")))
END
  write_program "$venv/bin/tool" <<END
#!$venv/bin/python
import installed
END
  same "$(paddock run -- "$venv/bin/tool")" '42 False'
  same "$(PATH=$venv/bin:$PATH paddock run -- python -c 'import installed')" '42 False'
  same "$("$venv/bin/tool")" '42 True'

  exits 1 paddock run -- "$venv/bin/python" -c 'import sys; open(sys.prefix + "/bin/x", "w")'
  holds "$err" 'Read-only file system'
}

# tags: root
Programs.ALinkInTheProjectOpensNothingPrivate() {
  mkdir ~/private
  write_program ~/private/deploy <<'END'
#!/bin/sh
echo secret
END
  ln -s ~/private/deploy linked
  write_program scripted <<<"#!$HOME/private/deploy"
  for program in ./linked ./scripted; do
    same "$("$program")" secret
    exits 127 paddock run -- "$program"
  done
  same "$(paddock run -- ~/private/deploy)" secret
}
