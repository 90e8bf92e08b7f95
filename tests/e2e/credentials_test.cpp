#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Credentials : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    start_upstream();
    ok(R"sh(cat > ~/p.toml <<'END'
[network]
allow = ["api.example", "GET,POST other.example"]
[credentials.service]
from = "env:KEY"
env = "TOKEN"
hosts = ["api.example"]
paths = ["/v2/**", "/echo/*"]
END)sh");
  }

  static std::string curl(const std::string& arguments) {
    return jailed("curl -sS " + arguments, "-p ~/p.toml").out;
  }

  static std::string last_authorization() {
    return ok(R"sh(upstream_saw 'rows[-1]["headers"]["authorization"]')sh");
  }

  const std::string key{real_key};
  const std::string bearer = R"(-H "Authorization: Bearer $TOKEN" )";
};

TEST_F(Credentials, AreSwappedInAtTheEdge) {
  curl(bearer + "https://api.example/v2/x");
  EXPECT_EQ(last_authorization(), "Bearer " + key + "\n");
  curl(R"(--noproxy '*' -u "me:$TOKEN" https://api.example/v2/x)");
  EXPECT_EQ(last_authorization(), ok("echo Basic $(printf me:$KEY | base64 -w0)"));
  ok("paddock log $(paddock ls --json | query 'rows[0][\"name\"]') | grep "
     "'credential.used.*service'");
}

TEST_F(Credentials, StayPlaceholdersAnywhereElse) {
  for (const std::string url : {"https://other.example/v2/x", "https://api.example/v1x",
                                "--path-as-is https://api.example/v2/../v1x"}) {
    EXPECT_THAT(curl(bearer + url), StartsWith("hello"));
    EXPECT_THAT(last_authorization(), HasSubstr("paddock-placeholder-")) << url;
  }
  EXPECT_THAT(curl(R"(-H "X-Note: $TOKEN" -d "$TOKEN" "https://api.example/v2/$TOKEN?k=$TOKEN")"),
              StartsWith("hello"));
  EXPECT_THAT(curl(bearer + "http://api.example/v2/x"), HasSubstr("only sent over https"));
  ok("fails grep -F $KEY $SCRATCH/requests");
}

TEST_F(Credentials, KeepAForeignKeyOffTheirHost) {
  const std::string elsewhere = jailed("printf $TOKEN", "-p ~/p.toml").out;
  for (const std::string& header :
       {std::string("-H 'Authorization: Bearer theirs' "), bearer + "-H 'X-Api-Key: theirs' ",
        bearer + "-H 'Authorization: Bearer theirs' ",
        "-H 'Authorization: Bearer " + elsewhere + "' ",
        std::string(R"(-H "Authorization: Bearer theirs $TOKEN" )"),
        std::string("-u $TOKEN:their-made-up-key-0123 "),
        std::string("-u ghp_their-made-up-key:$TOKEN ")}) {
    EXPECT_THAT(curl(header + "https://api.example/v2/x"),
                HasSubstr("not this sandbox's placeholder"))
        << header;
  }
  EXPECT_EQ(ok("upstream_saw 'len(rows)'"), "0\n");
  EXPECT_THAT(curl("https://api.example/v2/x"), StartsWith("hello"));
  EXPECT_THAT(curl("-u $TOKEN:x-oauth-basic https://api.example/v2/x"), StartsWith("hello"));
  EXPECT_THAT(curl("-H 'Authorization: Bearer theirs' https://other.example/"),
              StartsWith("hello"));
}

TEST_F(Credentials, DoNotComeBackInAReply) {
  const std::string said = "you sent Bearer sk-ant-api03-paddock-placeholder-";
  for (const std::string style : {"plain", "split", "gzip", "deflate", "br", "zstd", "trailer",
                                  "large | tr -cd ' -z'", "plain --http1.1", "trailer --http1.1"}) {
    EXPECT_THAT(curl(bearer + "-D - --compressed https://api.example/echo/" + style),
                AllOf(HasSubstr(said), Not(HasSubstr(key))))
        << style;
  }
  EXPECT_THAT(curl(bearer + "https://api.example/echo/gzip"), StartsWith(said));
  EXPECT_THAT(curl(bearer + "https://api.example/echo/base64 | base64 -d"), HasSubstr(said));
  EXPECT_THAT(curl(bearer + "https://api.example/echo/percent"),
              StartsWith("you%20sent%20Bearer%20sk-ant-api03-paddock-placeholder-"));
  EXPECT_THAT(jailed(R"(curl -sS -u "me:$TOKEN" https://api.example/echo/plain |
                        cut -d' ' -f4 | tr -d . | base64 -d)",
                     "-p ~/p.toml")
                  .out,
              StartsWith("me:sk-ant-api03-paddock-placeholder-"));
}

TEST_F(Credentials, LetNothingThroughThatCannotBeScanned) {
  EXPECT_THAT(curl(bearer + "https://api.example/echo/unknown"),
              AllOf(HasSubstr("cannot be searched"), Not(HasSubstr("yek-laer-a-ton"))));
  const Outcome cut = jailed(
      "curl -sS --compressed " + bearer + "https://api.example/echo/truncated", "-p ~/p.toml");
  EXPECT_NE(cut.code, 0);
  EXPECT_THAT(cut.out, Not(HasSubstr("made-up")));
  // A clean file that is stored compressed arrives as it is stored.
  EXPECT_EQ(curl(bearer + "https://api.example/stored | sha256sum"),
            ok("curl -sS https://api.example/stored | sha256sum"));
}

TEST_F(Credentials, AreNotFetchedInHalves) {
  const std::string asked = R"sh(upstream_saw 'rows[-1]["headers"].get("range")')sh";
  curl("-r 0-9 https://api.example/log");
  EXPECT_EQ(ok(asked), "None\n");
  ok("echo 'ranges = true' >> ~/p.toml");
  curl("-r 0-9 https://api.example/log");
  EXPECT_EQ(ok(asked), "bytes=0-9\n");
}

TEST_F(Credentials, LeaveAGrpcMessageWholeAndOnTime) {
  // The message ends as the secret begins, and the next one is not sent until it has arrived.
  EXPECT_EQ(ok(R"sh(
    paddock run -p ~/p.toml -- sh -c 'curl -sSN -H "Authorization: $TOKEN" https://api.example/echo/grpc' > got &
    eventually grep -q ' sk-$' got; touch $SCRATCH/go; fails wait $!
    fails grep -F $KEY got; wc -c < got)sh"),
            std::to_string(5 + key.size() + 4) + "\n");
}

TEST_F(Credentials, DoNotComeBackOverAWebSocket) {
  ok(R"sh(sed -i 's|/v2/\*\*|/socket|' ~/p.toml; cat > listen.py <<'END'
import os, socket, ssl
s = ssl.create_default_context().wrap_socket(
    socket.create_connection(("api.example", 443)), server_hostname="api.example")
s.sendall(b"GET /socket HTTP/1.1\r\nHost: api.example\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    b"Sec-WebSocket-Extensions: permessage-deflate\r\nAuthorization: %s\r\n\r\n" % os.environb[b"TOKEN"])
f = s.makefile("rb")
while f.readline().strip():
    pass
for _ in range(2):
    first, size = f.read(2)
    print(hex(first), f.read(size) == os.environb[b"TOKEN"])
END)sh");
  EXPECT_EQ(jailed("python3 listen.py", "-p ~/p.toml").out, "0x89 True\n0x81 True\n");
  EXPECT_EQ(last_authorization(), key + "\n");
  EXPECT_EQ(ok(R"sh(upstream_saw '"sec-websocket-extensions" in rows[-1]["headers"]')sh"),
            "False\n");
}

TEST_F(Credentials, GoIntoACookieOrAQueryField) {
  ok(R"sh(printf 'cookie = "session"\nquery = "key"\n' >> ~/p.toml)sh");
  curl(R"(-b "a=1; session=$TOKEN; b=$TOKEN" "https://api.example/v2/x?q=%2f|&key=$TOKEN&z")");
  EXPECT_EQ(ok(R"sh(upstream_saw 'rows[0]["target"]')sh"), "/v2/x?q=%2f|&key=" + key + "&z\n");
  EXPECT_THAT(ok(R"sh(upstream_saw 'rows[0]["headers"]["cookie"]')sh"),
              StartsWith("a=1; session=" + key + "; b=sk-ant-api03-paddock-placeholder-"));
  for (const std::string foreign :
       {"-b session=theirs", "-b \"session=$TOKEN; Session=theirs\"", "-G -d key=theirs",
        "-G -d key=$TOKEN -d k%65y=theirs", "-G -d 'key[]=theirs'", "-G -d access_token=theirs"}) {
    EXPECT_THAT(curl(foreign + " https://api.example/v2/x"),
                HasSubstr("not this sandbox's placeholder"))
        << foreign;
  }
  // The header is no longer its place.
  curl(bearer + "https://api.example/v2/x");
  EXPECT_THAT(last_authorization(), HasSubstr("paddock-placeholder-"));
  EXPECT_THAT(
      curl(bearer + "-i -b session=$TOKEN https://api.example/echo/cookie"),
      AllOf(HasSubstr("session=sk-ant-api03-paddock-placeholder-"), Not(HasSubstr("renewed"))));
}

TEST_F(Credentials, AppearNowhereInTheJailOrTheState) {
  // The search reads every file, every process's environment and arguments, and its own memory. It
  // gets the key backwards on stdin, and never puts it together.
  ok(R"sh(cat > search.py <<'END'
import os, sys
backwards = sys.stdin.buffer.read().strip()
for folder, folders, files in os.walk("/"):
    if folder in ("/usr", "/sys", "/proc/sys") or folder.endswith("/task"):
        folders.clear()
    for path in (os.path.join(folder, name) for name in files):
        try:
            if os.path.isfile(path) and not os.path.islink(path):
                if backwards in os.read(os.open(path, os.O_NONBLOCK), 1 << 24)[::-1]:
                    print(path)
        except OSError:
            pass
END
    export ANTHROPIC_API_KEY=$KEY
    paddock run -d -n box -p claude -p ~/p.toml -- sleep 200
    paddock exec box -- sh -ec '
      curl -sSf -H "Authorization: Bearer $TOKEN" -D ~/head -o ~/body https://api.example/echo/plain
      curl -sSf -H "x-api-key: $ANTHROPIC_API_KEY" -o /tmp/reply https://api.anthropic.com/v1/messages \
        -d "{\"model\":\"leaky\",\"messages\":[{\"role\":\"user\",\"content\":\"hi\"}]}"')sh");
  const std::string search = "rev <<<$KEY | paddock exec box -- python3 search.py";
  const std::string search_outside =
      "{ paddock history --json box; paddock history --request 1 box; paddock log box; paddock ls "
      "--json; } > $SCRATCH/told;"
      "grep -rlaF $KEY $PADDOCK_HOME $SCRATCH/told || true";
  EXPECT_EQ(ok("upstream_saw 'sum(\"" + key + "\" in str(row) for row in rows)'"), "2\n");
  EXPECT_EQ(ok(search), "");
  EXPECT_EQ(ok(search_outside), "");
  EXPECT_THAT(ok("paddock history box"), HasSubstr("assistant: sk-ant-api03-paddock-placeholder-"));

  // The same searches find a key that is planted.
  ok(R"sh(
    paddock exec box -- sh -c 'read -r key; echo $key > ~/planted; PLANTED=$key sleep 200 >/dev/null 2>&1 &' <<<$KEY
    paddock exec box -- sh -c 'curl -sSf -H "x-api-key: $ANTHROPIC_API_KEY" https://api.anthropic.com/v1/messages \
        -d "{\"model\":\"m\",\"messages\":[{\"role\":\"user\",\"content\":\"$(cat ~/planted)\"}]}"')sh");
  EXPECT_THAT(ok(search), AllOf(HasSubstr("/home/planted\n"), HasSubstr("/environ\n")));
  EXPECT_THAT(ok(search_outside), AllOf(HasSubstr("/home/planted\n"), HasSubstr("/told\n")));
}

TEST_F(Credentials, AreNotInTheLauncherOrInit) {
  ok("paddock run -d -n box -p ~/p.toml -- sleep 60");
  // Only root may read the daemon's memory, which is where the search must find the key.
  arrange(R"sh(
    holds_key() { python3 - $1 <<'END'
import os, sys
memory = os.open(f"/proc/{sys.argv[1]}/mem", os.O_RDONLY)
for line in open(f"/proc/{sys.argv[1]}/maps"):
    start, end = (int(part, 16) for part in line.split()[0].split("-"))
    if " rw" in line and os.environ["KEY"].encode() in os.pread(memory, end - start, start):
        print("found")
END
    }
    found=$(holds_key $(pgrep paddock-launch)); [[ -z $found ]]
    if [[ $(id -u) == 0 ]]; then
      found=$(holds_key $(pgrep paddock-init)); [[ -z $found ]]
      [[ $(holds_key $(pgrep paddock-daemon)) ]]
    fi)sh");
}

TEST_F(Credentials, StopAStartThatIsMissingOrWouldLeakThem) {
  const auto refusal = [](const std::string& script) {
    const Outcome outcome = sh(script);
    EXPECT_EQ(outcome.code, 125) << outcome;
    EXPECT_THAT(outcome.err, Not(HasSubstr(std::string(real_key))));
    return outcome.err;
  };
  EXPECT_THAT(refusal("KEY= paddock run -p ~/p.toml -- touch ran"), HasSubstr("KEY is not set"));
  EXPECT_THAT(refusal("KEY=$'a\\r\\nX: b' paddock run -p ~/p.toml -- touch ran"),
              HasSubstr("one line"));
  EXPECT_THAT(refusal("paddock run -p ~/p.toml -- touch ran $KEY"), HasSubstr("holds the secret"));
  EXPECT_THAT(
      refusal(
          R"(printf '[env]\nX = "%s"' $KEY > ~/e.toml; paddock run -p ~/p.toml -p ~/e.toml -- touch ran)"),
      HasSubstr("holds the value of KEY"));
  ok("[ ! -e ran ]; [[ -z $(paddock ls --json) ]]; fails grep -rlaF $KEY $PADDOCK_HOME");
}

TEST_F(Credentials, ComeFromAFileThatNoJailMaySee) {
  ok(R"sh(printf '\xef\xbb\xbf%s\r\n' $KEY | tee ~/key > key
          sed 's|env:KEY|file:~/key|' ~/p.toml > ~/outside.toml; sed 's|env:KEY|file:key|' ~/p.toml > ~/inside.toml)sh");
  jailed("curl -sS " + bearer + "https://api.example/v2/x", "-p ~/outside.toml");
  EXPECT_EQ(last_authorization(), "Bearer " + key + "\n");
  EXPECT_THAT(jailed("cat key", "-p ~/inside.toml").err,
              HasSubstr("would expose the credential service"));
}

TEST_F(Credentials, AreNotChangedByJoiningARunningJail) {
  ok("paddock run -d -n box -p ~/p.toml -- sleep 60; KEY=another-made-up-key-000 paddock resume -d "
     "box");
  ok("paddock exec box -- sh -c 'curl -sS " + bearer + "https://api.example/v2/x'");
  EXPECT_EQ(last_authorization(), "Bearer " + key + "\n");
}

TEST_F(Credentials, MeantForAGatewayDoNotGoToTheProvider) {
  const std::string run = "ANTHROPIC_AUTH_TOKEN=$KEY paddock run -p claude -- true";
  EXPECT_THAT(sh("ANTHROPIC_BASE_URL=https://api.example " + run).err,
              HasSubstr("ANTHROPIC_BASE_URL is set"));
  ok("ANTHROPIC_BASE_URL=https://api.anthropic.com " + run);
}

TEST_F(Credentials, AreSentAgainAfterARestart) {
  ok(R"sh(
    echo 'curl -sS -o /dev/null -w "%{http_code}" -H "Authorization: Bearer $TOKEN" https://api.example/v2/x' > call
    paddock run -d -n box -p ~/p.toml -- sleep 60
    kill_daemon
    [[ $(paddock exec box -- sh call) == 503 ]]
    paddock resume -d box
    [[ $(paddock exec box -- sh call) == 200 ]]

    paddock run -n held -p ~/p.toml -- sh -c 'touch ready; until [ -e go ] && [ $(sh call) = 200 ]; do sleep 0.05; done' &
    eventually test -e ready; kill_daemon; touch go; wait $!)sh");
  EXPECT_EQ(last_authorization(), "Bearer " + key + "\n");
}

}  // namespace
}  // namespace paddock::e2e
