#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Egress : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (!IsSkipped()) start_upstream();
  }

  // Both ways out of a jail: through the proxy, and captured.
  static constexpr std::array curls{"curl -sS -m 60 ", "curl -sS -m 60 --noproxy '*' "};
  // The first is tunnelled, and the second inspected for the sake of its methods.
  static constexpr std::array rules{"--allow allowed.example",
                                    "--allow 'GET,HEAD,PUT allowed.example'"};
};

TEST_F(Egress, ReachesAnAllowedHostWithAndWithoutProxyVariables) {
  for (const std::string rule : rules) {
    for (const std::string url : {"https://allowed.example/", "http://allowed.example/"}) {
      for (const std::string curl : {"curl -sS ", "env -i curl -sS "}) {
        const Outcome outcome = jailed(curl + url, rule);
        EXPECT_EQ(outcome.out + outcome.err, "hello from allowed.example\n") << curl << url << rule;
      }
    }
  }
}

TEST_F(Egress, RefusesAnUnlistedNameReadably) {
  for (const std::string curl : curls) {
    for (const std::string url : {"https://other.example/", "http://other.example/"}) {
      const Outcome outcome = jailed(curl + "-i " + url, "--rm -n box --allow allowed.example");
      EXPECT_THAT(outcome.out, AllOf(HasSubstr(" 403 "), HasSubstr("no rule allows it"),
                                     HasSubstr("paddock allow box other.example")));
      EXPECT_THAT(outcome.err, HasSubstr("--allow other.example"));
    }
  }
  EXPECT_THAT(jailed("curl -sS https://allowed.example/").out, HasSubstr("Paddock refused"));
  EXPECT_EQ(ok("upstream_saw 'len(rows)'"), "0\n");
}

TEST_F(Egress, TheSuggestedCommandAllowsItInARunningJail) {
  EXPECT_EQ(ok(R"sh(
    paddock run -d -n box --allow 'GET other.example/docs/**' -- sleep 60 >/dev/null
    for url in https://allowed.example/ https://other.example/more; do
      eval "$(paddock exec box -- curl -sS $url | grep -o 'paddock allow.*')"
      paddock exec box -- curl -sS $url
    done
    paddock exec box -- curl -sS -o /dev/null -w '%{http_code}' https://other.example/else)sh"),
            "hello from allowed.example\nhello from other.example\n403");
}

TEST_F(Egress, RefusesARawAddressUnlessARuleNamesIt) {
  EXPECT_THAT(jailed("curl -sS http://11.22.33.2/", rules[0]).out, HasSubstr("Paddock refused"));
  EXPECT_EQ(jailed("curl -sS --noproxy '*' http://11.22.33.2/", rules[0]).code, 7);
  EXPECT_EQ(ok("upstream_saw 'len(rows)'"), "0\n");
  EXPECT_EQ(jailed("curl -sS http://11.22.33.2/", "--allow 11.22.33.2").out,
            "hello from 11.22.33.2\n");
}

TEST_F(Egress, LetsNoUdpOut) {
  EXPECT_EQ(ok(R"sh(
    cat > send.py <<'END'
import socket, sys
for host in ("allowed.example", "11.22.33.1", "127.0.0.1"):
    try:
        socket.socket(type=socket.SOCK_DGRAM).sendto(sys.argv[1].encode(), (host, 9999))
    except OSError:
        pass
END
    python3 -c 'import socket; s = socket.socket(type=socket.SOCK_DGRAM); s.bind(("", 9999))
open("bound", "w"); print(s.recv(99).decode())' &
    eventually test -e bound
    paddock run --allow allowed.example:9999 --allow 11.22.33.1:9999 -- python3 send.py inside
    python3 send.py outside
    wait $!
    paddock run -- getent ahostsv4 allowed.example | head -1 | cut -d. -f1,2)sh"),
            "outside\n198.18\n");
}

TEST_F(Egress, KeepsTheHostsOwnAddressesOutOfReach) {
  ok(R"sh(
    echo served > page; python3 -m http.server 8000 >/dev/null 2>&1 &
    eventually curl -sf -o /dev/null http://127.0.0.1:8000/page
    printf '[network]\nprivate = ["127.0.0.0/8", "11.22.33.1"]\n' > ~/private.toml)sh");
  EXPECT_EQ(jailed("curl -sS http://127.0.0.1:8000/page", "--allow 127.0.0.1:8000").code, 7);
  for (const std::string host : {"127.0.0.1", "inward.example", "own.example"}) {
    const std::string fetch = "curl -sS --noproxy '' http://" + host + ":8000/page";
    EXPECT_THAT(jailed(fetch, "--allow '*:8000'").out, HasSubstr("network.private")) << host;
    EXPECT_EQ(jailed(fetch, "--allow '*:8000' -p ~/private.toml").out, "served\n") << host;
  }
  EXPECT_THAT(
      jailed("curl -sS --noproxy '*' http://inward.example:8000/page", "--allow '*:8000'").out,
      HasSubstr("network.private"));
}

TEST_F(Egress, TunnelsUnlessItMustInspect) {
  const std::string issuer =
      "curl -sS -o /dev/null -w '%{certs}' https://allowed.example/ | grep ^Issuer";
  EXPECT_THAT(jailed(issuer, rules[0]).out, HasSubstr("upstream"));
  EXPECT_THAT(jailed(issuer, rules[1]).out, HasSubstr("Paddock jail authority"));
}

TEST_F(Egress, JudgesMethodsAndPaths) {
  ok(R"sh(printf '[network]\nallow = ["GET api.example/repos/acme/**", "allowed.example"]
deny = ["allowed.example/admin/**"]' > ~/p.toml)sh");
  const auto status = [](const std::string& arguments) {
    return jailed("curl -sS --path-as-is -o /dev/null -w '%{http_code}' " + arguments,
                  "-p ~/p.toml")
        .out;
  };
  EXPECT_EQ(status("https://api.example/repos/acme/x"), "200");
  EXPECT_EQ(status("-X DELETE https://api.example/repos/acme/x"), "403");
  EXPECT_EQ(status("-H 'X-HTTP-Method-Override: DELETE' https://api.example/repos/acme/x"), "403");
  EXPECT_EQ(status("https://api.example/repos/acme/../evil"), "403");
  EXPECT_EQ(status("https://allowed.example/administer"), "200");
  EXPECT_THAT(jailed("curl -sS https://allowed.example//Admin/x", "-p ~/p.toml").out,
              HasSubstr("the deny rule \"allowed.example/admin/**\""));
  EXPECT_EQ(ok("upstream_saw 'len(rows)'"), "2\n");
}

TEST_F(Egress, InsistsThatAllNamesAgree) {
  for (const std::string rule : rules) {
    EXPECT_THAT(jailed("curl -sS -H 'Host: other.example' http://allowed.example/", rule).out,
                HasSubstr("names another host"));
    const Outcome fronted =
        jailed("curl -sSk --connect-to ::allowed.example: https://other.example/", rule);
    EXPECT_THAT(fronted.err, HasSubstr("TLS handshake names another host, other.example"));
  }
  EXPECT_THAT(jailed("curl -sS -H 'Host: other.example' https://allowed.example/", rules[1]).out,
              HasSubstr("names another host"));
  EXPECT_EQ(ok("upstream_saw 'len(rows)'"), "0\n");
  EXPECT_THAT(jailed("curl -sS -H 'Host: ALLOWED.example.' https://allowed.example/", rules[1]).out,
              StartsWith("hello"));
}

TEST_F(Egress, VerifiesTheServerAndFollowsNoRedirect) {
  EXPECT_THAT(
      jailed("curl -sSi https://miscertified.example/", "--allow 'GET miscertified.example'").out,
      AllOf(HasSubstr("502"), HasSubstr("certificate")));
  EXPECT_THAT(jailed("curl -sSi https://absent.example/", "--allow absent.example").out,
              AllOf(HasSubstr("502"), HasSubstr("cannot resolve absent.example")));
  EXPECT_THAT(jailed("curl -sSL https://allowed.example/redirect", rules[1]).out,
              HasSubstr("Paddock refused GET other.example/"));
}

TEST_F(Egress, CarriesOtherPortsThatARuleNames) {
  ok(R"sh(cat > talk.py <<'END'
import socket
own = socket.create_server(("", 5432))
s = socket.create_connection(("allowed.example", 5432))
print(s.recv(99).decode(), end="")
s.sendall(b"ping\n")
s.shutdown(socket.SHUT_WR)
print(s.makefile().read(), end="")
END)sh");
  EXPECT_EQ(jailed("python3 talk.py", "--allow allowed.example:5432").out, "welcome\nPING\n");
  EXPECT_THAT(jailed("python3 talk.py", "-n box --allow allowed.example:5433").err,
              HasSubstr("paddock allow box allowed.example:5432"));
  for (const std::string curl : curls) {
    const std::string fetch = curl + "https://allowed.example:8443/";
    EXPECT_EQ(jailed(fetch, "--allow allowed.example:8443").out,
              "hello from allowed.example:8443\n");
    EXPECT_THAT(jailed(fetch, rules[0]).err, HasSubstr("refused allowed.example:8443"));
  }
}

TEST_F(Egress, ForwardsARequestAsItCameOnAPooledConnection) {
  const Outcome outcome = jailed(R"sh(
    curl -sS -H 'X-Empty;' -H 'Accept:' 'https://allowed.example/@a%2fb//c?x=%20&y=|'
    curl -sSI https://allowed.example/ | grep -i ^content-length
    curl -sS -X PUT -d '' https://allowed.example/)sh",
                                 rules[1]);
  EXPECT_THAT(outcome.out, HasSubstr("content-length: 27"));
  EXPECT_EQ(ok(R"sh(upstream_saw 'rows[0]["target"], sorted(rows[0]["headers"])')sh"),
            "/@a%2fb//c?x=%20&y=| ['host', 'user-agent', 'x-empty']\n");
  EXPECT_EQ(ok(R"sh(upstream_saw 'len(rows), len({row["port"] for row in rows})')sh"), "3 1\n");
}

TEST_F(Egress, StreamsLargeBodiesIntact) {
  const std::string sum = ok("head -c 30000000 /dev/urandom | tee data | sha256sum");
  const std::string download = ok("curl -sS https://allowed.example/download/40 | sha256sum");
  for (const std::string rule : rules) {
    EXPECT_EQ(jailed("curl -sS -T data https://allowed.example/upload", rule).out, sum);
    EXPECT_EQ(jailed("cat data | curl -sS -T - https://allowed.example/upload", rule).out, sum);
    EXPECT_EQ(jailed("curl -sS https://allowed.example/download/40 | sha256sum", rule).out,
              download);
  }
}

TEST_F(Egress, PassesBytesOnAtOnceAndNeverHidesACut) {
  EXPECT_EQ(ok(R"sh(
    paddock run --allow 'GET allowed.example' -- curl -sSN https://allowed.example/drip > got &
    eventually grep -q first got; touch $SCRATCH/go; wait $!; cat got)sh"),
            "first\nsecond\n");
  EXPECT_NE(jailed("curl -sS https://allowed.example/cut", rules[1]).code, 0);
}

TEST_F(Egress, ASlowSideHoldsTheFastOneUp) {
  // Each transfer is 400 MiB and stalls at the far end; the daemon must not soak it up.
  ok(R"sh(
    peak() { awk '/VmHWM/ { print $2 }' /proc/$(daemon_status pid)/status; }
    stalled() { local before; before=$("$@"); sleep 0.5; [[ $before == $("$@") && $before != 0 ]]; }
    paddock run -d -n box --allow 'GET,PUT allowed.example' -- sleep 200
    paddock exec box -- curl -sS https://allowed.example/
    before=$(peak); touch $SCRATCH/progress sent

    paddock exec box -- sh -c 'curl -sS https://allowed.example/download/400 |
      { until [ -e resume ]; do sleep 0.05; done; wc -c; }' > size &
    eventually stalled stat -c %s $SCRATCH/progress
    (( $(stat -c %s $SCRATCH/progress) < 100 ))
    touch resume; wait $!; (( $(cat size) == 400 << 20 ))

    paddock exec box -- bash -c 'for i in $(seq 400); do printf . >> sent; head -c 1M /dev/zero; done |
      curl -sSf -T - https://allowed.example/upload/go' &
    eventually stalled stat -c %s sent
    (( $(stat -c %s sent) < 100 ))
    touch $SCRATCH/go; wait $!
    (( $(peak) - before < 16384 )))sh");
}

TEST_F(Egress, AnswersAClientThatHasFinishedSending) {
  EXPECT_THAT(jailed(R"sh(python3 -c 'import socket
s = socket.create_connection(("allowed.example", 80))
s.sendall(b"GET / HTTP/1.0\r\n\r\n"); s.shutdown(socket.SHUT_WR); print(s.makefile().read())')sh",
                     rules[0])
                  .out,
              HasSubstr("hello from allowed.example"));
}

TEST_F(Egress, RefusesMalformedRequests) {
  const auto reply = [](const std::string& bytes) {
    return jailed("exec 3<>/dev/tcp/allowed.example/80; printf '" + bytes + "' >&3; cat <&3",
                  rules[0])
        .out;
  };
  const std::string start = R"(PUT / HTTP/1.1\r\nHost: allowed.example\r\nConnection: close\r\n)";
  EXPECT_THAT(reply(start + R"(Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n)"),
              StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(reply(start + R"(Transfer-Encoding: gzip\r\n\r\n)"), StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(reply(start + R"(Host: other.example\r\n\r\n)"), StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(reply(start + R"(X: %070000d\r\n\r\n)"), StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(reply(R"(nonsense\r\n\r\n)"), StartsWith("HTTP/1.1 400"));
  EXPECT_EQ(ok("upstream_saw 'len(rows)'"), "0\n");
  EXPECT_THAT(reply(start + R"(X: %060000d\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n)"),
              StartsWith("HTTP/1.1 200"));
}

TEST_F(Egress, PutsEveryDecisionOnTheTimeline) {
  jailed("curl https://allowed.example/ 'https://api.example/a?token=hush' https://other.example/",
         "-n box --allow allowed.example --allow 'GET api.example'");
  EXPECT_EQ(
      ok(R"sh(paddock log --json box | query '[(r["kind"], r["host"], r.get("rule")) for r in rows if "host" in r]')sh"),
      "[('net.tunnel', 'allowed.example', 'allowed.example'), "
      "('net.request', 'api.example', 'GET api.example'), ('net.refused', 'other.example', "
      "None)]\n");
  EXPECT_THAT(ok("paddock log box | grep net.request"),
              AllOf(HasSubstr("path=/a "), Not(HasSubstr("hush"))));
}

TEST_F(Egress, RefusesWhatItCannotRecord) {
  ok(R"sh(
    paddock run -d -n box --allow allowed.example -- sleep 60
    paddock exec box -- curl -sSf https://allowed.example/
    in_database "CREATE TRIGGER full BEFORE INSERT ON events
      WHEN new.kind LIKE 'net.%' BEGIN SELECT raise(FAIL, 'disk is full'); END")sh");
  for (const std::string url : {"https://allowed.example/", "http://allowed.example/"}) {
    EXPECT_THAT(ok("paddock exec box -- curl -sSi " + url),
                AllOf(HasSubstr("503"), HasSubstr("disk is full")));
  }
  EXPECT_EQ(ok("upstream_saw 'len(rows)'"), "1\n");
}

}  // namespace
}  // namespace paddock::e2e
