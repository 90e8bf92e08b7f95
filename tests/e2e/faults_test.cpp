#include <fmt/core.h>

#include <iostream>

#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

// In a jail, `sh work TAG` makes a model call, an allowed request and a forbidden one, and prints
// "turn TAG" if it has seen the model's reply to its end.
class Faults : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    start_upstream();
    ok(R"sh(
      printf 'extends = ["claude"]\nnetwork.allow = ["allowed.example"]\n' > ~/p.toml
      cat > ask <<'END'
exec curl -sSN -m "${WAIT:-30}" -H "x-api-key: $ANTHROPIC_API_KEY" "https://api.anthropic.com${ROUTE:-}/v1/messages" \
  -d "{\"model\":\"claude-x\",\"stream\":true,\"messages\":[{\"role\":\"user\",\"content\":\"$1\"}]}"
END
      cat > work <<'END'
reply=$(sh ask "tag-$1.")
case $reply in *message_stop*) echo "turn $1" ;; *) echo "$reply" >&2 ;; esac
curl -s -m 30 "http://allowed.example/$1" "http://other.example/$1"
END)sh");
  }

  static std::string run(const std::string& script) {
    return ok(R"sh(export ANTHROPIC_API_KEY=$KEY
      in_box() { paddock exec box -- "$@"; }
      # No jail's process, folder or cgroup is left.
      remains() {
        pgrep -l paddock-init || true
        find $PADDOCK_HOME/sandboxes -mindepth 1
        find /sys/fs/cgroup -path "*/${SCRATCH##*/}/*" -type d 2>/dev/null || true
      }
      is_bare() { [ -z "$(remains)" ]; }
      # What the agent of boxN was told is stored, and what went out was recorded first.
      nothing_is_lost() {
        if grep -q "^turn $1" $2; then paddock history box$1 | grep -F "tag-$1." >/dev/null; fi
        if grep -qF "\"/$1\"" $SCRATCH/requests; then logged box$1 "net.request.*/$1"; fi
      }
      becomes_bare() { eventually is_bare || { remains >&2; false; }; }
      )sh" + script);
  }

  static void start_box() { run("paddock run -d -n box -p ~/p.toml -- sleep 200"); }

  static void expect_service() {
    EXPECT_THAT(run("paddock run -n last -p ~/p.toml -- sh work last; paddock audit verify >&2"),
                StartsWith("turn last\nhello from allowed.example\nPaddock refused"));
    EXPECT_EQ(ok(R"sh(upstream_saw 'sum("other" in r["headers"]["host"] for r in rows)')sh"),
              "0\n");
  }

  // Until 20 kills have met a run under way.
  static void kill_at_random(const std::string& victim) {
    run("victim=" + victim + R"sh(; RANDOM=7
      paddock run --rm -p ~/p.toml -- sh work warm >/dev/null
      began=${EPOCHREALTIME/./}; paddock run -n box0 -p ~/p.toml -- sh work 0 > ~/out0
      span=$(((${EPOCHREALTIME/./} - began) / 1000))
      for ((n = 1, hits = 0; hits < 20; n++)); do
        ((n <= 100)); paddock ls >/dev/null
        timeout 100 paddock run -n box$n -p ~/p.toml -- sh work $n > ~/out$n 2> ~/err$n & client=$!
        wait=$((RANDOM % span)); sleep $((wait / 1000)).$(printf %03d $((wait % 1000)))
        victims=$(pgrep -x $victim || true)
        if ! kill -0 $client 2>/dev/null; then
          span=$((wait + 1))
        elif [ -z "$victims" ]; then
          span=$((span + span / 10 + 1))
        else
          kill -KILL $victims 2>/dev/null || true; hits=$((hits + 1))
        fi
        code=0; wait $client || code=$?
        # A run that fails says why, in Paddock's own words.
        case $code in
          0 | 28 | 52 | 56) true ;;
          125 | 137) grep -qE '^paddock: .*(daemon|launcher|init|killed|jail (has )?ended)' ~/err$n ;;
          *) false ;;
        esac || { echo "run $n: $code"; cat ~/err$n; false; }
      done
      for ((n--; n >= 0; n--)); do nothing_is_lost $n ~/out$n; done)sh");
    expect_service();
    run("for name in $(paddock ls --json | query '*(r[\"name\"] for r in rows)'); do "
        "paddock rm -f $name; done; becomes_bare");
  }

  // After a first round, which fills the caches, all that the daemon and launcher hold stays level.
  static void soak(int rounds, int lifecycles) {
    const std::string round = fmt::format("each={}", lifecycles / 4) + R"sh(
      live() {
        for ((n = 0; n < each; n++)); do
          if ((n % 5 == 0)); then
            paddock run -n box$1 -p ~/p.toml -- sh work $n | grep "^turn $n" >/dev/null
            paddock rm box$1
          else
            paddock run --rm -p ~/p.toml -- bash -c 'exec 3<>/dev/tcp/allowed.example/80
              printf "GET /unlogged HTTP/1.0\r\nHost: allowed.example\r\n\r\n" >&3; grep hello <&3' >/dev/null
          fi
        done
      }
      for lane in 1 2 3 4; do live $lane 2>> ~/errors & lanes+=($!); done
      for lane in ${lanes[@]}; do wait $lane || { tail ~/errors >&2; false; }; done
      becomes_bare; fails grep other.example $SCRATCH/requests; : > $SCRATCH/requests; : > ~/errors)sh";
    const auto held = [] {
      return run(R"sh(pgrep -c paddock; wc -l < /proc/self/mountinfo
        wc -l < /proc/$(pgrep paddock-launch)/mountinfo; daemon_status pid)sh");
    };
    const auto number = [](const std::string& script) { return std::stol(run(script)); };
    const std::string memory =
        "cat /proc/{$(daemon_status pid),$(pgrep paddock-launch)}/status | "
        "awk '/^RssAnon/ { n += $2 } END { print n }'";
    run(R"sh(mkdir -p $PADDOCK_HOME; echo 'daemon.idle_exit = "1h"' > $PADDOCK_HOME/daemon.toml)sh");
    run(round);
    const std::string before = held();
    const long descriptors = number("sleep 1; daemon_status descriptors");
    const long kibibytes = number(memory);
    for (int count = 1; count < rounds && !HasFailure(); ++count) run(round);
    EXPECT_EQ(held(), before);
    run(fmt::format("level() {{ (($(daemon_status descriptors) <= {})); }}; eventually level",
                    descriptors));
    const long after = number(memory);
    std::cout << rounds * lifecycles << " lifecycles: " << kibibytes << " KiB after " << lifecycles
              << ", " << after << " KiB at the end\n";
    EXPECT_LT(after, kibibytes + 8192);
    expect_service();
  }
};

TEST_F(Faults, TheDaemonIsKilledAtRandom) {
  kill_at_random("paddock-daemon");
}

TEST_F(Faults, TheLauncherIsKilledAtRandom) {
  kill_at_random("paddock-launch");
}

TEST_F(Faults, InitIsKilledAtRandom) {
  kill_at_random("paddock-init");
}

TEST_F(Faults, AJailRecordedAsEndedIsClearedAwayAndARunningOneKept) {
  start_box();
  EXPECT_THAT(run(R"sh(paddock run -d -n ended -- sleep 200 >/dev/null; kill_daemon
    in_database "UPDATE sandboxes SET running = 0 WHERE name = 'ended'"
    paddock rm ended >/dev/null
    one_is_left() { [ $(pgrep -c paddock-init) = 1 ]; }
    eventually one_is_left; in_box echo alive)sh"),
              "alive\n");
}

TEST_F(Faults, TheDiskFillsUp) {
  arrange(
      "mkdir $PADDOCK_HOME; mount -t tmpfs -o size=16m,mode=700,uid=$(stat -c %u .),gid=$(stat -c "
      "%g .) none $PADDOCK_HOME");
  start_box();
  EXPECT_THAT(run("in_box sh work 1"), StartsWith("turn 1\n"));
  // The log of the database is reused, so what it has is filled first.
  const std::string refused = run(R"sh(
    paddock exec box -- bash -c 'touch ready; until [ -e go ]; do sleep 0.02; done
      for n in {1..2000}; do curl -sf -o /dev/null http://allowed.example/unlogged || break; done
      sh ask full; curl -s http://allowed.example/full http://other.example/full' & eventually test -e ready
    fails dd if=/dev/zero of=$PADDOCK_HOME/filler bs=4k count=5000 2>/dev/null
    touch go; wait $!)sh");
  EXPECT_THAT(refused, testing::ContainsRegex(
                           "api.anthropic.com.*disk is full.*\n.*allowed.example.*disk is full"));
  const Outcome start = sh("ANTHROPIC_API_KEY=$KEY paddock run -p ~/p.toml -- touch ran");
  EXPECT_EQ(start.code, 125);
  EXPECT_THAT(start.err, testing::ContainsRegex("disk is full|No space left"));
  EXPECT_THAT(run(R"sh([ ! -e ran ]; fails grep full $SCRATCH/requests; rm $PADDOCK_HOME/filler
    in_box sh work 2; paddock history box)sh"),
              AllOf(StartsWith("turn 2\n"), HasSubstr("tag-1."), HasSubstr("tag-2.")));
  expect_service();
}

// With each number of spare descriptors, a start and its requests work or name the cause.
TEST_F(Faults, DescriptorsRunOut) {
  start_box();
  run(R"sh(in_box sh work first >/dev/null
    pid=$(daemon_status pid); most=$(ulimit -Hn); failures=0
    for ((spare = 2; spare < 70; spare++)); do
      prlimit --pid $pid --nofile=$(($(daemon_status descriptors) + spare)):
      paddock run -n box$spare -p ~/p.toml -- sh work $spare > ~/out 2>&1 & client=$!
      # A connection that cannot be accepted waits until there is room.
      for _ in {1..25}; do kill -0 $client 2>/dev/null && sleep 0.02; done
      prlimit --pid $pid --nofile=$most:
      if ! wait $client || ! grep -q "^turn $spare" ~/out || ! grep -q ^hello ~/out; then
        failures=$((failures + 1))
        grep -qiE 'too many (open )?files' ~/out || { echo "with $spare:"; cat ~/out; false; }
      fi
      nothing_is_lost $spare ~/out
      paddock rm -f box$spare 2>/dev/null || true
    done
    [[ $failures -gt 0 && $(daemon_status pid) == $pid ]]
    in_box sh work 1 | grep '^turn 1' >/dev/null; paddock rm -f box; becomes_bare)sh");
  expect_service();
}

TEST_F(Faults, TheProviderStallsResetsAndGarbles) {
  start_box();
  run(R"sh(pid=$(daemon_status pid)
    in_box bash -c 'for n in {1..80}; do
        (ROUTE=/garbled/$n WAIT=3 sh ask tag-$n. > out$n 2>&1; echo $? > code$n) &
        ((n % 20)) || { curl -s http://other.example/ >/dev/null; wait; }
      done'
    paddock history box > ~/history; paddock log box > ~/log
    for n in {1..80}; do
      if grep -qa '^data: {"type": "message_stop"}' out$n; then
        grep -qF tag-$n. ~/history
      elif [ $(< code$n) = 0 ]; then
        grep -qa Paddock out$n || { cat -v out$n; false; }
      fi
    done
    settled() { [ $(paddock log box | grep -cE 'llm\.(turn|failed)') = 80 ]; }
    eventually settled
    [ $(paddock log --json box | query "all(r['why'] for r in rows if r['kind'] == 'llm.failed')") = True ]
    [ $(daemon_status pid) = $pid ])sh");
  expect_service();
}

// One jail keeps 400 requests under way, writes without pause, and asks for names that never
// resolve. The other's work ends while all of that goes on.
TEST_F(Faults, AGreedyJailStarvesNoOther) {
  arrange(R"sh(printf 'nameserver 127.0.0.1\noptions timeout:30 attempts:5\n' > $SCRATCH/resolv.conf
    mount --bind $SCRATCH/resolv.conf /etc/resolv.conf; echo 'hosts: files dns' > $SCRATCH/nsswitch.conf
    python3 -c 'import socket, time
s = socket.socket(type=socket.SOCK_DGRAM); s.bind(("127.0.0.1", 53)); open("deaf", "w")
s.recv(512); open("asked", "w"); time.sleep(200)' &
    eventually test -e deaf)sh");
  EXPECT_THAT(run(R"sh(
    paddock run -d -n box --allow '*.slow.example' -- bash -c '
      for n in {1..40}; do curl -s http://$n.slow.example/ & done
      for n in 1 2; do curl -s -Z --parallel-max 200 "http://api.example/[1-1000000]" >/dev/null & done
      yes' >/dev/null
    eventually test -e asked; eventually logged box net.refused
    timeout 50 paddock run -p ~/p.toml -- sh work 1
    has_state box running; fails logged box net.failed)sh"),
              StartsWith("turn 1\nhello from allowed.example\n"));
}

TEST_F(Faults, AJailsModelRequestsTakeBoundedMemory) {
  start_box();
  EXPECT_EQ(run(R"sh(cat > hoard.py <<'END'
import http.client, os, select
def begin():
    link = http.client.HTTPSConnection("api.anthropic.com")
    link.putrequest("POST", "/v1/messages")
    link.putheader("Content-Length", 32 << 20)
    link.endheaders()
    link.send(b" " * (30 << 20))
    return link
held = [begin() for _ in range(8)]
os.system("sh ask small | grep -c '^event: message_stop'")
try:
    held.append(begin())
    ready = select.select([one.sock for one in held if one.sock], [], [], 30)[0]
    print(next(one for one in held if one.sock in ready).getresponse().status)
except OSError:
    print(503)
END
    in_box python3 hoard.py; logged box 'over 256'
    eventually in_box sh work 1 >/dev/null)sh"),
            "1\n503\n");
}

// Eight copies of a conversation of 30 MiB fit into a jail's share, however they come to be held.
TEST_F(Faults, AJailsConversationsTakeBoundedMemory) {
  start_box();
  EXPECT_EQ(run(R"sh(cat > hoard.py <<'END'
import http.client, json, os, time
def send(method, path, body=None, link=None, **headers):
    link = link or http.client.HTTPConnection("paddock.internal")
    link.request(method, path, body, headers)
    return link.getresponse()
def ask(path):
    body = json.dumps({"model": "claude-x", "messages": [{"role": "user", "content": "hi"}]})
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "Paddock-Conversation": "c"}
    return send("POST", path, body, http.client.HTTPSConnection("api.anthropic.com"), **headers)
def compact():
    long = json.dumps({"messages": [{"role": "user", "content": "x" * (30 << 20)}]})
    try:
        reply = send("POST", "/conversations/c/compact", long)
        reply.read()
        return reply.status
    except OSError:
        return 503
ask("/v1/messages").read()
print(compact())
unread = [send("GET", "/conversations/c") for _ in range(8)]
print({one.status for one in unread})
print(send("GET", "/conversations/c").status, ask("/v1/messages").status, compact())
unread.pop().read()
print(any(time.sleep(0.1) or compact() == 200 for _ in range(20)))
END
    in_box python3 hoard.py)sh"),
            "200\n{200}\n503 503 503\nTrue\n");
}

// Six starts wait for a password manager, and then six requests do.
TEST_F(Faults, SecretsCommandsThatHangStarveNoJail) {
  start_box();
  EXPECT_THAT(run(R"sh(cat > ~/slow.toml <<END
network.allow = ["api.example"]
[credentials.slow]
from = "command:mktemp $HOME/waits.XXXXXX >/dev/null; until [ -e $HOME/unlocked ]; do sleep 0.05; done; echo made-up-token-0123456789"
refresh = "1s"
env = "TOKEN"
hosts = ["api.example"]
END
    six_wait() { [ $(find ~ -maxdepth 1 -name 'waits.*' | wc -l) = 6 ]; }
    work_meanwhile() { eventually six_wait; in_box sh work $1; touch ~/unlocked; wait; rm ~/unlocked ~/waits.*; }
    for n in {1..6}; do paddock run -d -n slow$n -p ~/slow.toml -- sleep 200 >/dev/null & done
    work_meanwhile 1; sleep 2.1
    for n in {1..6}; do
      paddock exec slow$n -- sh -c 'curl -so /dev/null -H "Authorization: $TOKEN" https://api.example/' &
    done
    work_meanwhile 2)sh"),
              AllOf(StartsWith("turn 1\n"), HasSubstr("turn 2\n")));
}

TEST_F(Faults, ASandboxThatWasToGoWithItsJailGoesAfterACrashAndAnImportedOneStays) {
  EXPECT_EQ(run(R"sh(for name in kept doomed; do paddock run -n $name -- true; done
    paddock export doomed ~/archive; paddock import -n imported ~/archive >/dev/null; kill_daemon
    in_database "UPDATE sandboxes
      SET settings = json_set(settings, '$.remove_on_exit', json('true')) WHERE name != 'kept'"
    paddock ls --json | query '*sorted(r["name"] for r in rows)')sh"),
            "imported kept\n");
}

TEST_F(Faults, AShortSoakLeavesNothing) {
  soak(3, 40);
}

using SlowSoak = Faults;

TEST_F(SlowSoak, TenThousandLifecyclesLeaveNothing) {
  soak(20, 500);
}

}  // namespace
}  // namespace paddock::e2e
