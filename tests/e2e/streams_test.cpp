#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

using Streams = EndToEnd;
using Programs = EndToEnd;

TEST_F(Streams, ExitStatusPassesThrough) {
  for (const int code : {0, 1, 42, 255}) {
    const Outcome outcome = jailed("exit " + std::to_string(code));
    EXPECT_EQ(outcome.code, code);
    EXPECT_EQ(outcome.out + outcome.err, "");
  }
  EXPECT_EQ(jailed("kill -SEGV $$").code, 139);
  const Outcome missing = sh("paddock run -- no-such-command");
  EXPECT_EQ(missing.code, 127);
  EXPECT_THAT(missing.err, HasSubstr("no-such-command"));
  EXPECT_EQ(sh("touch plain; paddock run -- ./plain").code, 126);
  EXPECT_EQ(sh("paddock run --no-such-flag -- true").code, 125);
}

TEST_F(Streams, BinaryInputAndOutputAreExact) {
  ok(R"sh(
    head -c 20000000 /dev/urandom > data
    cat data | paddock run -- cat | cmp - data
    paddock run -- sh -c 'cat >&2' < data 2> copy; cmp copy data
    paddock run -- cat data | (sleep 1; cmp - data)
    [[ $(paddock run -- wc -c </dev/null) == 0 && $(paddock run -- wc -c <&-) == 0 ]])sh");
}

TEST_F(Streams, NoByteIsLostOrRepeatedWhenTheDaemonRestarts) {
  ok(R"sh(
    head -c 24M /dev/urandom > data; touch copy
    # The reader lets 3 MiB through between kills, so each falls in mid-stream.
    read_slowly() {
      for signal in KILL TERM KILL KILL TERM KILL; do
        dd bs=1M count=3 iflag=fullblock status=none; kill_daemon -$signal
      done
      cat
    }
    paddock run -- cat < data | read_slowly > copy
    cmp data copy)sh");
}

TEST_F(Streams, ArgumentsAreExact) {
  ok(R"sh(
    arguments=('' 'a b' -- --rm '[x,y]' $'\xff\n\e' "$(head -c 100000 /dev/zero | tr '\0' x)")
    cmp <(paddock run -- printf '<%s>' "${arguments[@]}") <(printf '<%s>' "${arguments[@]}"))sh");
}

TEST_F(Streams, StdoutAndStderrStayApartOrInOrder) {
  const Outcome apart = jailed("echo out > /dev/stdout; echo err > /dev/stderr");
  EXPECT_EQ(apart.out, "out\n");
  EXPECT_EQ(apart.err, "err\n");
  ok(R"sh(paddock run -- bash -c 'for i in $(seq 1 2 999); do echo $i; echo $((i + 1)) >&2; done' 2>&1 |
          cmp - <(seq 1000))sh");
}

TEST_F(Streams, AClosedOrFullOutputIsNotHidden) {
  EXPECT_EQ(sh("paddock run -- yes | head -1; echo ${PIPESTATUS[0]}").out, "y\n141\n");
  const Outcome full = sh("paddock run -- echo lost > /dev/full");
  EXPECT_EQ(full.code, 125);
  EXPECT_THAT(full.err, HasSubstr("No space left"));
  EXPECT_EQ(sh("yes | paddock run -- head -1").out, "y\n");
}

TEST_F(Streams, SignalsReachTheCommand) {
  EXPECT_EQ(ok(R"sh(
    set -m
    for signal in TERM INT HUP QUIT USR1; do
      rm -f ready
      paddock run -- bash -c "trap 'echo got $signal; exit 9' $signal; sleep 60 & touch ready; wait" &
      eventually test -e ready
      kill -$signal $!
      wait $! || echo $?
    done)sh"),
            "got TERM\n9\ngot INT\n9\ngot HUP\n9\ngot QUIT\n9\ngot USR1\n9\n");
  EXPECT_EQ(ok(R"sh(
    paddock run -- sh -c 'touch set; exec sleep 60' &
    eventually test -e set; kill $!; wait $! || echo $?)sh"),
            "143\n");
}

TEST_F(Streams, AKilledClientTakesItsJailAlong) {
  ok(R"sh(
    paddock run -d -n kept -- sleep 60
    paddock run -n held -- sh -c 'touch ready; sleep 60' &
    eventually test -e ready; kill -KILL $!
    eventually has_state held stopped
    has_state kept running)sh");
}

TEST_F(Programs, RunFromLocalBinWithoutItsNeighbours) {
  EXPECT_EQ(ok(R"sh(
    mkdir -p ~/.local/bin ~/.local/share/tool/1.0 ~/.local/share/keyrings ~/.local/lib
    echo secret | tee ~/.local/share/keyrings/login ~/.local/bin/neighbour ~/.netrc >/dev/null
    printf '#!/bin/sh\ncd; find . -path ./project -prune -o ! -type d -print | sort\n' > ~/.local/share/tool/1.0/tool
    chmod +x ~/.local/share/tool/1.0/tool
    ln -s ../share/tool/1.0/tool ~/.local/bin/tool
    PATH=~/.local/bin:$PATH paddock run -- tool)sh"),
            "./.local/bin/tool\n./.local/share/tool/1.0/tool\n");
}

TEST_F(Programs, RunFromNvm) {
  EXPECT_EQ(ok(R"sh(
    prefix=~/.nvm/versions/node/v20
    mkdir -p $prefix/bin $prefix/lib/node_modules/{tool,dependency} $prefix/etc
    cp /usr/bin/node $prefix/bin/node
    echo secret | tee ~/.npmrc $prefix/etc/npmrc >/dev/null
    echo 'module.exports = 42' > $prefix/lib/node_modules/dependency/index.js
    cat > $prefix/lib/node_modules/tool/cli.js <<'END'
#!/usr/bin/env node
const sees = (path) => require("fs").existsSync(process.env.HOME + path);
console.log(require("dependency"), process.execPath.includes(".nvm"), sees("/.npmrc"), sees("/.nvm/versions/node/v20/etc"));
END
    chmod +x $prefix/lib/node_modules/tool/cli.js
    ln -s ../lib/node_modules/tool/cli.js $prefix/bin/tool
    PATH=$prefix/bin:$PATH paddock run -- tool)sh"),
            "42 true false false\n");
}

TEST_F(Programs, RunFromAVirtualenv) {
  EXPECT_EQ(ok(R"sh(
    python3 -m venv --without-pip ~/envs/one; echo secret > ~/envs/notes
    echo 'import os; print(42, os.path.exists(os.path.expanduser("~/envs/notes")))' \
      > "$(echo ~/envs/one/lib/python3*/site-packages)/installed.py"
    printf '#!%s\nimport installed\n' ~/envs/one/bin/python > ~/envs/one/bin/tool
    chmod +x ~/envs/one/bin/tool
    paddock run -- ~/envs/one/bin/tool
    PATH=~/envs/one/bin:$PATH paddock run -- python -c 'import installed'
    fails paddock run -- ~/envs/one/bin/python -c 'import sys; open(sys.prefix + "/bin/x", "w")')sh"),
            "42 False\n42 False\n");
}

TEST_F(Programs, ALinkInTheProjectOpensNothingPrivate) {
  ok(R"sh(
    mkdir ~/private; printf '#!/bin/sh\necho secret\n' > ~/private/deploy; chmod +x ~/private/deploy
    ln -s ~/private/deploy linked
    printf '#!%s\n' ~/private/deploy > scripted; chmod +x scripted
    [[ $(code_of paddock run -- ./linked) == 127 && $(code_of paddock run -- ./scripted) == 127 ]]
    [[ $(paddock run -- ~/private/deploy) == secret ]])sh");
}

}  // namespace
}  // namespace paddock::e2e
