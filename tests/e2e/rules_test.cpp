#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class NetworkRules : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    start_upstream();
    ok(R"sh(cat > tools <<'END'
status() { curl -sS --path-as-is -o /dev/null -w '%{http_code} ' "$@"; }
greeting() { head -1 2>/dev/null </dev/tcp/$1/$2 || echo unreachable; } 2>/dev/null
END)sh");
  }

  static void profile(const std::string& text) { ok("cat > ~/p.toml <<'END'\n" + text + "\nEND"); }
  static std::string run(const std::string& script, const std::string& options = "-p ~/p.toml") {
    return jailed(". ./tools; " + script, options).out;
  }
};

TEST_F(NetworkRules, ARangeIsReachedWithoutProxyVariablesAndResolvesNoName) {
  profile(R"(network.allow = ["11.22.33.0/30:5432", "GET 11.22.33.0/30/open/**", "10.9.0.0/16"])");
  EXPECT_EQ(run(R"sh(
    greeting 11.22.33.2 5432; greeting 11.22.33.4 5432
    status --noproxy '*' http://11.22.33.2/open/a; status http://11.22.33.2/open/a
    status --noproxy '*' http://11.22.33.2/shut; status http://allowed.example/open/a
    curl -sSi --noproxy '*' http://10.9.8.7/ | grep -o 'private-address')sh"),
            "welcome\nunreachable\n200 200 403 403 private-address\n");
}

TEST_F(NetworkRules, ManyAddressesAreAllRouted) {
  ok(R"sh(echo "network.allow = [$(printf '"11.22.%s.2:5432",' {0..255}) '0.0.0.0/0', '198.18.0.0/15']" > ~/p.toml)sh");
  EXPECT_EQ(run("greeting 11.22.33.2 5432; grep -c '11.22.*[.]2$' /proc/net/fib_trie | grep -cE "
                "'^(256|512)$'"),
            "welcome\n1\n");
}

TEST_F(NetworkRules, ADeniedAddressIsNotReachedByName) {
  const std::string both = "status https://allowed.example/ -o /dev/null https://allowed.example/x";
  profile("network.allow = ['allowed.example']\nnetwork.deny = ['11.22.34.0/24']");
  EXPECT_EQ(run(both), "200 200 ");
  profile("network.allow = ['allowed.example']\nnetwork.deny = ['11.22.33.2/x']");
  EXPECT_EQ(run(both), "200 403 ");
  profile("network.allow = ['allowed.example']\nnetwork.deny = ['11.22.33.0/24']");
  EXPECT_THAT(run("curl -sS https://allowed.example/"),
              HasSubstr("it leads to 11.22.33.2, and the deny rule \"11.22.33.0/24\""));
}

TEST_F(NetworkRules, AnyPortIsRefusedOnTheTimelineAndCanBeAllowedAtOnce) {
  EXPECT_EQ(ok(R"sh(
    paddock run -d -n box -- sleep 60 >/dev/null
    paddock exec box -- bash -c 'echo > /dev/tcp/allowed.example/5432'
    eventually logged box 'paddock allow box allowed.example:5432'
    paddock allow box allowed.example:5432 2>&1
    paddock exec box -- bash -c '. ./tools; greeting allowed.example 5432'
    paddock allow box 11.22.33.2:5432 2>&1 | grep -o 'until the next start'
    paddock exec box -- python3 -c 'import socket
own = socket.create_server(("", 3000)); own.settimeout(10)
for host in "127.0.0.1", "127.9.9.9", "198.18.0.1":
    socket.create_connection((host, 3000)); print(own.accept()[0].getsockname()[0])')sh"),
            "welcome\nuntil the next start\n127.0.0.1\n127.9.9.9\n198.18.0.1\n");
}

TEST_F(NetworkRules, RateLimitsCountOnlyWhatIsSent) {
  profile(R"(network.allow = ["allowed.example", "allowed.example:5432", "api.example"]
    network.deny = ["allowed.example/shut"]
    credentials.c = { from = "env:KEY", hosts = ["allowed.example"] }
    [network.rate_limits]
    "allowed.example" = "3/h"
    "PUT allowed.example/a" = "1 per hour"
    "allowed.example:5432" = "1/h"
    "other.example" = "9/h"
    "api.example" = "2/h")");
  EXPECT_EQ(run(R"sh(u=https://allowed.example
    status $u/shut; status -H 'Authorization: Bearer foreign' $u/
    status -X PUT $u/a; status -X PUT $u//A; status $u/; status $u/; status $u/
    curl -sSi $u/ | grep -ciE '^(Retry-After: 3[56]..|Paddock-Refusal: rate-limited).$'
    greeting allowed.example 5432; greeting allowed.example 5432 | grep -c welcome
    status https://other.example/
    status -o /dev/null -o /dev/null https://api.example/{1,2,3})sh",
                "-n box -p ~/p.toml"),
            "403 403 200 429 200 200 429 2\nwelcome\n0\n403 200 200 429 ");
  EXPECT_EQ(ok("upstream_saw 'len(rows)'"), "5\n");
}

TEST_F(NetworkRules, ExplainAgreesWithTheProxy) {
  profile(R"(network.allow = ["GET api.example/a/**", "allowed.example", "10.0.0.1"]
    network.deny = ["allowed.example/shut"])");
  EXPECT_EQ(ok(R"sh(
    paddock run -d -n box -p ~/p.toml -- sleep 60 >/dev/null
    while read -r method url; do
      code=0; paddock explain -n box --json $method $url > said || code=$?
      paddock exec box -- curl -sSi --path-as-is -X $method $url </dev/null > got
      reason=$(sed -n 's/^Paddock-Refusal: \(.*\).$/\1/Ip' got)
      [[ $(query 'rows[0]["reason"] or ""' < said) == "$reason" ]]
      grep -qF -- "$(query 'rows[0]["fix"] or rows[0]["why"] or "hello"' < said)" got
      echo $code $reason
    done <<'END'
GET https://api.example/a/b
GET https://api.example/a/b?_method=PUT
GET https://allowed.example/shut.
TRACE https://allowed.example/
GET http://10.0.0.1/
PUT https://other.example/x
END
    paddock explain -p ~/p.toml --allow db.example:5432 db.example:5432)sh"),
            "0\n1 unlisted\n1 denied\n1 unsupported\n1 private-address\n1 unlisted\n"
            "allowed: db.example:5432\n  rule         db.example:5432\n"
            "  route        tunnelled, because nothing needs to see its requests\n");
  EXPECT_EQ(sh("paddock explain GET ftp://a.example/").code, 125);
}

TEST_F(NetworkRules, ADraftRunsTheSameJobAgain) {
  profile(R"(network.allow = ["GET *.example/docs/**", "*.example:5432", "unused.test"]
    network.deny = ["miscertified.example"]
    env.WORD = "kept")");
  const std::string job = R"sh(echo $WORD; greeting allowed.example 5432
    for url in api.example/docs/a other.example/new miscertified.example/; do status https://$url; done)sh";
  EXPECT_EQ(run(job, "-n box -p ~/p.toml"), "kept\nwelcome\n200 403 403 ");
  EXPECT_THAT(ok("paddock draft box | tee ~/d.toml; paddock check ~/d.toml"),
              AllOf(HasSubstr("\"GET api.example/docs/**\","), Not(HasSubstr("*.example")),
                    Not(HasSubstr("unused"))));
  EXPECT_EQ(run(job + "; status https://allowed.example/docs/a", "-p ~/d.toml"),
            "kept\nwelcome\n200 200 403 403 ");
}

class Pushes : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    ok(R"sh(
      commit_something; git commit -qm second --allow-empty; git branch -M main
      for name in app other; do
        git clone -q --bare . $SCRATCH/forge/acme/$name.git
        git -C $SCRATCH/forge/acme/$name.git config receive.advertisePushOptions true
      done
      touch $SCRATCH/posts
      python3 -B $SOURCE/tests/e2e/forge.py >/dev/null 2>&1 &
      eventually curl -s -o /dev/null http://127.0.0.1:8000/
      cat > ~/p.toml <<'END'
network.private = ["127.0.0.1"]
env.FORGE = "http://inward.example:8000/acme"
git.push."http://inward.example:8000/acme/app.git" = ["agent/**", "refs/tags/v*"]
END)sh");
  }

  // In a fresh shallow clone with a commit that is too large for git to buffer.
  static std::string in_clone(const std::string& script, const std::string& options = "") {
    return jailed(R"sh(exec 2>&1; cd; git clone -q --depth 1 $FORGE/app.git; cd app
      head -c 1500000 /dev/urandom > big; git add big; git commit -qm big
      )sh" + script,
                  "-n box -p ~/p.toml " + options)
        .out;
  }
  static std::string refs_of(const std::string& name) {
    return ok("git -C $SCRATCH/forge/acme/" + name + ".git for-each-ref --format '%(refname)'");
  }
};

TEST_F(Pushes, ListedRefsGoThroughAndAreRecorded) {
  EXPECT_EQ(
      in_clone(R"sh(git push -q -o ci.skip origin HEAD:refs/heads/agent/{a/b,c} HEAD:refs/tags/v1
    git push -q origin :agent/c; git ls-remote $FORGE/other.git 2>&1 | grep -c 'Paddock refused')sh"),
      "1\n");
  EXPECT_EQ(refs_of("app"), "refs/heads/agent/a/b\nrefs/heads/main\nrefs/tags/v1\n");
  EXPECT_EQ(ok(R"sh(git -C $SCRATCH/forge/acme/app.git cat-file -s v1:big
    paddock log --json box | query '[(r["count"], r.get("options"), r.get("deleted")) for r in rows if r["kind"] == "git.push"]')sh"),
            "1500000\n[(3, ['ci.skip'], None), (1, None, ['refs/heads/agent/c'])]\n");
}

TEST_F(Pushes, GitPrintsWhyOthersAreRefused) {
  EXPECT_THAT(
      in_clone("git push origin HEAD:main HEAD:refs/heads/agent/a; echo code $?\n"
               "git push $FORGE/other.git HEAD:refs/heads/agent/a",
               "--allow inward.example:8000"),
      AllOf(HasSubstr("[remote rejected] HEAD -> main (Paddock: git.push does not allow this ref)"),
            HasSubstr("HEAD -> agent/a (Paddock: another ref of this push is not allowed)"),
            HasSubstr("remote: Paddock refused POST"), HasSubstr("code 1"),
            HasSubstr("lists no branch of this repository")));
  EXPECT_EQ(refs_of("app") + refs_of("other"), "refs/heads/main\nrefs/heads/main\n");
  // All that arrived of either push is one probe.
  EXPECT_EQ(ok("grep receive-pack $SCRATCH/posts; paddock log box | grep -c push-denied"),
            "/acme/app.git/git-receive-pack\n2\n");
}

TEST_F(Pushes, NoSpellingOfTheRequestSlipsBy) {
  const Outcome outcome = jailed(R"sh(
    send() {
      line="$(git rev-parse HEAD) $(printf %040d 0) refs/heads/$1"
      printf '%04x%s0000' $((${#line} + 4)) "$line" |
        curl -sS --path-as-is --data-binary @- -o /dev/null -w '%{http_code} ' "$FORGE/$2" "${@:3}"
    }
    type='Content-Type: application/x-git-receive-pack-request'
    send main app.git/git-receive-pack -H "$type"
    send main app.git/git-%72eceive-pack
    send main 'app.git/x?service=git-receive-pack'
    send main app.git/x -H "$type"
    send agent/a app.git/../other.git/git-receive-pack
    send agent/a app.git/git-receive-pack -H 'Content-Encoding: gzip'
    send agent/a app.git/git-receive-pack -H "$type")sh",
                                 "-p ~/p.toml --allow inward.example:8000");
  EXPECT_EQ(outcome.out, "403 403 403 403 403 403 200 ");
  EXPECT_EQ(ok("wc -l < $SCRATCH/posts"), "1\n");
}

}  // namespace
}  // namespace paddock::e2e
