#include <fmt/core.h>

#include "base/text.h"
#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Protocols : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    start_upstream();
    ok(R"sh(echo "network.allow = ['GET,HEAD,PUT,POST allowed.example', 'GET,PUT,POST allowed.example:9443']" > ~/p.toml)sh");
  }

  // Runs a script in the other host's network.
  static void on_far_host(const std::string& script) {
    arrange("nsenter -n -t $(pgrep -ox python3) bash -ec " +
            shell_quote("ip link set lo up; " + script));
  }

  // Port 9443 serves the same routes, over HTTP/2 alone.
  static void start_http2() {
    on_far_host(
        R"sh(nghttpx --conf=/dev/null --single-process -f '*,9443' -b 11.22.33.2,80 --npn-list=h2 \
      --no-ocsp --backend-connections-per-host=200 $SCRATCH/key.pem $SSL_CERT_FILE >/dev/null 2>&1 &)sh");
    ok("eventually curl -sf -o /dev/null https://allowed.example:9443/unlogged");
  }

  static Outcome inspected(const std::string& script) { return jailed(script, "-p ~/p.toml"); }

  // Each protocol towards the daemon, with each towards the server.
  static Strings legs() {
    return {"curl -sS --http1.1 https://allowed.example",
            "curl -sS --http2 https://allowed.example",
            "curl -sS --http1.1 https://allowed.example:9443",
            "curl -sS --http2 https://allowed.example:9443"};
  }
};

TEST_F(Protocols, BothVersionsWorkOnBothLegs) {
  start_http2();
  const std::string sum = ok("head -c 5000000 /dev/urandom | tee data | sha256sum");
  const std::string download = ok("curl -sS https://allowed.example/download/6 | sha256sum");
  for (const std::string& curl : legs()) {
    const bool far_http2 = contains(curl, "9443");
    const Outcome outcome = inspected(replace_all(R"sh(
      CURL/upload -T data; cat data | CURL/upload -T -; CURL/download/6 | sha256sum
      CURL/trailers -D - | grep -i ^x-sum | tr A-Z a-z
      CURL'/@a%2fb?x=%20&y=|' -o /dev/null -w '%{http_version}')sh",
                                                  "CURL", curl));
    EXPECT_EQ(outcome.out,
              sum + sum + download + "x-sum: 42\r\n" + (contains(curl, "1.1") ? "1.1" : "2"))
        << curl << outcome;
    EXPECT_EQ(
        ok(R"sh(upstream_saw 'rows[-1]["target"], rows[-1]["headers"]["host"], rows[-1]["headers"].get("via")')sh"),
        far_http2 ? "/@a%2Fb?x=%20&y=| allowed.example:9443 2 nghttpx\n"
                  : "/@a%2fb?x=%20&y=| allowed.example None\n");
  }
}

TEST_F(Protocols, NoCutPassesForAnEnd) {
  start_http2();
  for (const std::string& curl : legs()) {
    EXPECT_NE(inspected(curl + "/cut -f").code, 0) << curl;
    EXPECT_NE(inspected(curl + "/short -f").code, 0) << curl;
    EXPECT_EQ(inspected(curl + "/unframed").out, "to the end\n") << curl;
  }
}

TEST_F(Protocols, AStalledStreamHoldsUpNoOtherOnItsConnection) {
  start_http2();
  EXPECT_EQ(ok(R"sh(
    paddock run -d -n box -p ~/p.toml -- sleep 100 >/dev/null
    paddock exec box -- curl -sSN https://allowed.example:9443/drip > got &
    eventually grep -q first got
    paddock exec box -- h2load -n 300 -m 50 https://allowed.example:9443/ | grep -o '300 2xx'
    touch $SCRATCH/go; wait $!; cat got)sh"),
            "300 2xx\nfirst\nsecond\n");
}

TEST_F(Protocols, ContinueIsOnlySaidToAnAllowedUpload) {
  const std::string upload =
      "head -c 3M /dev/zero > big; curl -sSv -H 'Expect: 100-continue' -T big ";
  for (const std::string version : {"--http1.1", "--http2"}) {
    EXPECT_THAT(inspected(upload + version + " https://allowed.example/upload").err,
                HasSubstr(" 100 "));
    EXPECT_THAT(inspected(upload + version + " https://other.example/upload").out,
                HasSubstr("no rule allows it"));
  }
  EXPECT_THAT(inspected(upload + "--http1.1 https://other.example/").err, Not(HasSubstr(" 100 ")));
}

TEST_F(Protocols, OnlyAHarmlessRequestIsSentTwice) {
  // The first request of each pair leaves a connection in the pool, which the second finds dead.
  inspected(
      "for data in '' -dx; do curl https://allowed.example/; curl $data "
      "https://allowed.example/vanish; done");
  EXPECT_EQ(ok(R"sh(upstream_saw '[r["method"] for r in rows if r["target"] == "/vanish"]')sh"),
            "['GET', 'GET', 'POST']\n");
}

TEST_F(Protocols, RefusesOversizedHeadersAndRequestTrailers) {
  const std::string fetch =
      "for i in $(seq $n); do printf 'X-%d: %08000d\\n' $i 0; done > fields;"
      "xargs -d '\\n' -a fields printf -- '-H\\n%s\\n' | xargs -d '\\n' nghttp "
      "https://allowed.example/";
  EXPECT_THAT(inspected("n=7;" + fetch).out, StartsWith("hello"));
  EXPECT_THAT(
      inspected("echo x > x; nghttp -d x --trailer 'x-late: 1' https://allowed.example/").out,
      HasSubstr("trailers on a request are not forwarded"));
  EXPECT_THAT(
      inspected(
          R"sh(node -e 'const c = require("http2").connect("https://allowed.example", {maxSendHeaderBlockLength: 1e6});
      const fields = {}; for (let i = 0; i < 9; i++) fields["x-" + i] = "0".repeat(8000);
      c.request(fields).on("response", h => { console.log(h[":status"], h["paddock-refusal"]); process.exit() })')sh")
          .out,
      HasSubstr("431 too-large"));
}

TEST_F(Protocols, ReachesAServerThatHasOnlyIpv6) {
  on_far_host("ip address add 2600:1:2::2/64 dev far nodad");
  arrange(
      R"sh(ip address add 2600:1:2::1/64 dev near nodad; echo '2600:1:2::2 allowed.example' > $SCRATCH/hosts)sh");
  for (const std::string rule : {"--allow allowed.example", "-p ~/p.toml"}) {
    EXPECT_EQ(jailed("curl -sS --noproxy '*' https://allowed.example/", rule).out,
              "hello from allowed.example\n");
  }
  EXPECT_EQ(jailed("curl -sS 'http://[2600:1:2::2]/'", "--allow '[2600:1:2::2]'").out,
            "hello from [2600:1:2::2]\n");
}

TEST_F(Protocols, TrustsExtraAuthoritiesOnBothSides) {
  const std::string fetches = R"sh(unset SSL_CERT_FILE
    paddock run -p ~/p.toml -- curl -sS https://allowed.example/
    paddock run --allow allowed.example -- node -e 'fetch("https://allowed.example/").then(r => r.text()).then(console.log)')sh";
  EXPECT_THAT(sh(fetches).out,
              AllOf(HasSubstr("certificate is not accepted"), Not(HasSubstr("hello"))));
  ok(R"sh(echo "daemon.extra_cas = ['$SSL_CERT_FILE']" > $PADDOCK_HOME/daemon.toml; kill_daemon)sh");
  EXPECT_EQ(ok(fetches), "hello from allowed.example\nhello from allowed.example\n\n");
}

TEST_F(Protocols, GoesThroughACompanysProxy) {
  // Only the proxy knows the outside's names.
  arrange(R"sh(
    mount -t tmpfs none /dev/shm; mkdir -m 777 $SCRATCH/squid; cd $SCRATCH/squid
    cp ../hosts hosts; echo '127.0.0.1 inward.example' > ../hosts
    echo "me:$(openssl passwd -apr1 'p@ss')" > users
    printf '%s\n' 'http_port 3128' "hosts_file $PWD/hosts" 'pid_filename none' 'cache_log /dev/null' \
      "access_log stdio:$PWD/log" 'pinger_enable off' 'dns_nameservers 11.22.33.2' 'visible_hostname far' \
      "auth_param basic program /usr/lib/squid/basic_ncsa_auth $PWD/users" 'acl known proxy_auth REQUIRED' \
      'acl web port 80' 'http_access deny CONNECT web' 'http_access allow known' > conf)sh");
  on_far_host("squid -N -f $SCRATCH/squid/conf >/dev/null 2>&1 &");
  ok("eventually curl -s -o /dev/null http://11.22.33.2:3128/");
  const std::string fetch = "curl -sS https://allowed.example/ http://allowed.example/";
  EXPECT_THAT(inspected(fetch).out, HasSubstr("cannot resolve allowed.example"));

  ok("kill_daemon; HTTPS_PROXY=http://me:wrong@11.22.33.2:3128 paddock ls");
  EXPECT_THAT(inspected(fetch).out,
              AllOf(HasSubstr("proxy answered 407"), Not(HasSubstr("wrong"))));

  ok(R"sh(echo "daemon.proxy = 'http://me:p%40ss@11.22.33.2:3128'" > $PADDOCK_HOME/daemon.toml; kill_daemon)sh");
  for (const std::string rule : {"--allow allowed.example", "-p ~/p.toml"}) {
    EXPECT_EQ(jailed(fetch, rule).out, "hello from allowed.example\nhello from allowed.example\n");
  }
  arrange("eventually grep -qs 'CONNECT allowed.example:443 me' $SCRATCH/squid/log");
  EXPECT_THAT(jailed("head -1 </dev/tcp/allowed.example/5432", "--allow allowed.example:5432").out,
              "welcome\n");
  EXPECT_THAT(jailed(fetch, "--allow '*'").out, Not(HasSubstr("hello")));
  EXPECT_THAT(jailed("curl -sS https://inward.example/", "--allow inward.example").out,
              HasSubstr("network.private"));
}

TEST_F(Protocols, TooManyConnectionsAreRefusedAndOtherSandboxesGoOn) {
  ok(R"sh(cat > hoard.py <<'END'
import os, resource, socket, sys, time
resource.setrlimit(resource.RLIMIT_NOFILE, (2000, 2000))
address = socket.gethostbyname("allowed.example")
held = [socket.create_connection((address, 80)) for _ in range(1023)]
def fetch():
    held.append(socket.create_connection((address, 80)))
    held[-1].sendall(b"GET / HTTP/1.1\r\nHost: allowed.example\r\n\r\n")
    print(held[-1].recv(12).decode(), flush=True)
fetch()
fetch()
os.system("curl -sSi https://allowed.example/ | grep -i ^paddock-refusal; touch full")
while not os.path.exists("go"):
    time.sleep(0.02)
END)sh");
  EXPECT_EQ(ok(R"sh(
    paddock run -p ~/p.toml -- python3 hoard.py & eventually test -e full
    paddock run -p ~/p.toml -- curl -sS https://allowed.example/; touch go; wait $!)sh"),
            "HTTP/1.1 200\nHTTP/1.1 503\nPaddock-Refusal: too-many-connections\r\nhello from "
            "allowed.example\n");
}

TEST_F(Protocols, TooManyNamesAreRefusedAndKnownOnesGoOn) {
  EXPECT_EQ(jailed(R"sh(python3 -c 'import socket
socket.gethostbyname("allowed.example")
for count in range(1, 20000):
    try: socket.gethostbyname(f"n{count}.example")
    except OSError: break
print(count)'; curl -sS --noproxy '*' https://allowed.example/)sh",
                   "-n box -p ~/p.toml")
                .out,
            "10000\nhello from allowed.example\n");
  ok("logged box 'limit.hit.*names'");
}

TEST_F(Protocols, TwoGibibytesToASlowReaderTakeLittleMemory) {
  start_http2();
  ok(R"sh(
    printf '[credentials.x]\nfrom = "env:KEY"\nhosts = ["allowed.example:9443"]\n' >> ~/p.toml
    peak() { awk '/VmHWM/ { print $2 }' /proc/$(daemon_status pid)/status; }
    paddock run -d -n box -p ~/p.toml -- sleep 200
    paddock exec box -- curl -sS https://allowed.example:9443/
    before=$(peak)
    size=$(paddock exec box -- sh -c 'curl -sS https://allowed.example:9443/download/2048 | { sleep 2; wc -c; }')
    (( size == 2048 << 20 && $(peak) - before < 16384 )))sh");
}

}  // namespace
}  // namespace paddock::e2e
