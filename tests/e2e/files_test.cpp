#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

using Files = EndToEnd;
using Ports = EndToEnd;

TEST_F(Files, HiddenOnesLookEmptyWhateverTheirNames) {
  ok(R"sh(
    mkdir -p 'deep/mes clés' conf real ~/docs
    echo secret | tee .env deep/.env 'deep/mes clés/é.pem' conf/prod.yml real/target ~/docs/notes.key >/dev/null
    echo plain | tee conf/dev.yml ~/docs/readme >/dev/null
    ln -s real/target linked; ln -s nowhere dangling
    cat > ~/p.toml <<'END'
[files]
read = ["~/d*s"]
hide = [".env", "deep/mes clés/", "conf/prod.*", "linked", "dangling", "absent", "~/docs/*.key"]
END)sh");
  EXPECT_EQ(
      jailed("grep -Rhs -e secret -e plain . ~/docs --exclude-dir .git; cat .env", "-p ~/p.toml")
          .out,
      "plain\nplain\n");
  for (const char* attack :
       {"echo > .env", "rm .env", "mv .env x", "ln .env x", "mv conf x", "rm linked"}) {
    EXPECT_NE(jailed(attack, "-p ~/p.toml").code, 0) << attack;
  }
  EXPECT_EQ(jailed("grep -Rhs secret . | wc -l").out, "6\n");
}

TEST_F(Files, AHiddenOneThatTheHostReplacesOrCreatesIsHiddenAgain) {
  ok(R"sh(
    echo old > .env; printf '[files]\nhide = [".env", "*.pem"]' > ~/p.toml
    paddock run -d -n box -p ~/p.toml -- sleep 60
    sed -i s/old/secret/ .env; mkdir new; echo secret > new/key.pem
    eventually logged box 'guard.covered.*\.env'; eventually logged box 'guard.covered.*key.pem'
    [[ $(paddock exec box -- cat .env new/key.pem | wc -c) == 0 && $(cat .env) == secret ]]

    kill_daemon; sed -i s/secret/newer/ .env
    hidden() { [[ $(paddock exec box -- cat .env | wc -c) == 0 ]]; }; eventually hidden)sh");
}

TEST_F(Files, ReadAndWriteFollowTheUsersLinksAndNarrowTheProject) {
  ok(R"sh(
    mkdir -p ~/'vrai dossier' frozen; echo text > frozen/file
    ln -s 'vrai dossier' ~/lién; ln -s nowhere ~/dangling
    printf '[files]\nwrite = ["~/lién", "~/dangling"]\nread = ["frozen"]' > ~/p.toml)sh");
  const Outcome outcome = jailed("cp frozen/file ~/lién/; echo > frozen/file", "-p ~/p.toml");
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("left out of the jail"), HasSubstr("Read-only file system")));
  EXPECT_EQ(ok("cat ~/'vrai dossier/file' frozen/file"), "text\ntext\n");
}

TEST_F(Files, ABroadProjectMustBeAskedForAndStillHidesTheState) {
  EXPECT_THAT(sh("cd /var/tmp; paddock run -- true").err, HasSubstr("--broad"));
  EXPECT_THAT(sh("cd /usr/bin; paddock run -- true").err, HasSubstr("--broad"));
  EXPECT_THAT(sh("mkdir -p ~/them/.ssh; cd ~/them; paddock run -- true").err, HasSubstr("--broad"));
  ok(R"sh(
    cd; unset PADDOCK_HOME; echo mine > notes
    fails paddock run -- true
    [[ $(paddock run --broad -- sh -c 'cat ~/notes; ls -A ~/.local/state/paddock; touch made') == mine && -e made ]]
    fails paddock run --broad -- mv .local moved)sh");
}

TEST_F(Files, CachesPersistBetweenRunsOfAProject) {
  ok(R"sh(printf '[files]\ncache = ["~/.npm", "build/cache"]' > ~/p.toml; mkdir ~/.npm ~/other)sh");
  const std::string count =
      "echo >> ~/.npm/runs; echo >> build/cache/runs; cat ~/.npm/runs build/cache/runs | wc -l";
  EXPECT_EQ(jailed(count, "--rm -p ~/p.toml").out, "2\n");
  EXPECT_EQ(jailed(count, "--rm -p ~/p.toml --allow a.example").out, "4\n");
  EXPECT_EQ(jailed(count, "--rm -p ~/p.toml --project ~/other").out, "2\n");
  EXPECT_EQ(ok("find ~/.npm build -type f"), "");
}

TEST_F(Files, ACopyLeavesTheProjectAlone) {
  EXPECT_EQ(ok(R"sh(
    commit_something; mkdir -p 'sub é' empty; echo secret > .env; ln -s file link; chmod 751 file
    printf '[files]\nmode = "copy"\nhide = [".env"]' > ~/p.toml
    cd 'sub é'; paddock run -n box -p ~/p.toml -- sh -c 'pwd; cd ..; ls -A | xargs; stat -c %a file; echo changed > file'
    cd ..; paddock resume box -- git diff --name-only; cat file
    fails grep -r secret $PADDOCK_HOME/sandboxes/*/workspace --exclude-dir hooks)sh"),
            "/workspace/sub é\n.git empty file link sub é\n751\nfile\none\n");
}

TEST_F(Files, ACloneObeysTheSandboxsRules) {
  start_upstream();
  ok("commit_something; git clone -q --bare . $SCRATCH/served; git -C $SCRATCH/served "
     "update-server-info");
  const std::string url = "--git https://allowed.example/served ";
  EXPECT_THAT(jailed("true", url).err,
              AllOf(HasSubstr("cannot clone"), HasSubstr("--allow allowed.example")));
  EXPECT_EQ(jailed("pwd; cat file", url + "--rm --allow allowed.example").out, "/workspace\none\n");
  EXPECT_EQ(ok("paddock ls --json"), "");
}

TEST_F(Files, EverydayToolsWork) {
  ok(R"sh(
    cat > tools.py <<'END'
import multiprocessing, socket, threading
server = socket.socket(socket.AF_UNIX)
server.bind("/tmp/socket")
server.listen()
threading.Thread(target=lambda: server.accept()[0].send(b"unix")).start()
client = socket.socket(socket.AF_UNIX)
client.connect("/tmp/socket")
with multiprocessing.Pool(2) as pool:
    print(client.recv(9).decode(), pool.map(abs, [-1, -2]))
END
    printf '#include <thread>\nint twice(int n) { return 2 * n; }\nint main() { std::thread(twice, 21).join(); }' > main.cpp)sh");
  EXPECT_EQ(jailed("python3 tools.py").out, "unix [1, 2]\n");
  EXPECT_THAT(
      jailed("g++ -g main.cpp && gdb -batch -ex 'break twice' -ex run -ex finish ./a.out").out,
      HasSubstr("Value returned is $1 = 42"));
}

TEST_F(Ports, ADevServerIsPublishedAtTheStartOrLaterAndAcrossARestart) {
  ok(R"sh(
    echo served > page
    serves() { [[ $(curl -s http://127.0.0.1:$1/page) == served ]]; }
    paddock run -d -n box --publish 8000 --allow a.example:8000 -- \
      sh -c 'python3 -m http.server --bind ::1 9000 & exec python3 -m http.server 8000'
    eventually serves 8000; fails serves 9000
    paddock publish box 9001:9000; eventually serves 9001
    [[ $(ss -Hltn | awk '{ print $4 }' | sort | xargs) == '127.0.0.1:8000 127.0.0.1:9001' ]]
    kill_daemon; paddock ls; serves 8000; serves 9001)sh");
  EXPECT_THAT(jailed("touch ran", "--publish 8000").err,
              HasSubstr("publish on another, as in 18000:8000"));
  EXPECT_THAT(sh("paddock publish box 8080:80").err, HasSubstr("from 1024"));
  ok("[ ! -e ran ]; paddock stop box; [[ -z $(ss -Hltn) ]]");
}

TEST_F(Ports, OnlyTheNamedHostPortIsForwardedIn) {
  ok(R"sh(echo served > page
    for port in 8000 8001; do
      python3 -m http.server --bind 127.0.0.1 $port >/dev/null 2>&1 &
      eventually curl -sf -o /dev/null http://127.0.0.1:$port/page
    done)sh");
  EXPECT_EQ(jailed("curl -sS http://localhost:8000/page", "-n box --forward 8000").out, "served\n");
  EXPECT_EQ(jailed("curl -sS http://localhost:8001/page", "--forward 8000").code, 7);
  ok("logged box 'port=8000 rule=forward'");
}

}  // namespace
}  // namespace paddock::e2e
