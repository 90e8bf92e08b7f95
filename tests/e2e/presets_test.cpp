#include "base/text.h"
#include "e2e/harness.h"

// Each preset with its real tool, against tools/web.py under the registry's real name. That server
// accepts any write, so a write that fails and never arrives was stopped by the preset.

namespace paddock::e2e {
namespace {

class Presets : public EndToEnd {
 protected:
  static void start_web(const std::string& names) { arrange(kit + "start_web " + names); }
  static std::string with_kit(const std::string& script) { return ok(kit + script); }

  // The output of a script that must succeed in a jail. `variables` are the caller's.
  static std::string under(const std::string& preset, const std::string& script,
                           const std::string& variables = "") {
    return ok(variables + " paddock run -p " + preset + " -- bash -euo pipefail -c " +
              shell_quote(script));
  }

  // For tools whose way to publish is a plug-in or another program.
  static std::string status_of(const std::string& method, const std::string& url) {
    return "curl -s -o /dev/null -w '%{http_code}\\n' -d x -X " + method + " " + url + "\n";
  }

  static std::string writes_received() {
    return with_kit(R"sh(requests_where "r['method'] not in ('GET', 'HEAD')")sh");
  }

  static inline const std::string kit = "source $SOURCE/tests/e2e/tools/host.sh\n";
};

TEST_F(Presets, NpmUsesTheUsersRegistriesAndKeepsTheirTokenOutside) {
  start_web("mirror.example corp.example other.example");
  with_kit(R"sh(
    serve npm mirror.example/npm
    serve npm_corp corp.example/private
    printf '%s\n' registry=https://mirror.example/npm @corp:registry=https://corp.example/private/ \
      "//corp.example/private/:_authToken=$KEY" >~/.npmrc
    echo registry=https://other.example/ >.npmrc
    echo '{"name": "@corp/mine", "version": "1.0.0"}' >package.json)sh");
  const std::string seen = under("npm", R"sh(
    npm install @acme/greeting @corp/greeting >&2
    node node_modules/@acme/greeting
    node node_modules/@corp/greeting
    npm publish 2>&1 | grep -m1 -o E403 || true
    curl -s -o /dev/null -w '%{http_code}\n' https://other.example/hello
    env; cat $npm_config_globalconfig)sh");
  EXPECT_THAT(seen, AllOf(StartsWith("hello\nhello\nE403\n403\n"), Not(HasSubstr(real_key))));
  EXPECT_EQ(writes_received(), "POST mirror.example/npm/-/npm/v1/security/advisories/bulk\n");
  EXPECT_EQ(ok(R"sh(upstream_saw "*sorted({r['host'] for r in rows if r['token'] != 'none'})")sh"),
            "corp.example\n");
  ok(R"(fails grep -rqF -D skip "$KEY" "$PADDOCK_HOME")");
}

TEST_F(Presets, NpmWithNothingSetUsesTheDefaultOfTheUsersNpm) {
  const Strings url = split(ok("cd / && npm config get registry"), "/\n");
  ASSERT_GE(url.size(), 2U);
  start_web(url[1]);
  ok(R"sh(
    echo registry=https://other.example/ >.npmrc
    install -D /dev/stdin bin/npm <<<$'#!/bin/sh\necho https://other.example/')sh");
  EXPECT_EQ(under("npm", "curl -sS ${npm_config_registry}absent -w '%{http_code}'",
                  "PATH=$PWD/bin:$PATH"),
            "404");
  EXPECT_THAT(with_kit("requests_where \"'absent' in r['target']\""), StartsWith("GET " + url[1]));
}

TEST_F(Presets, NpmDistrustsTheUsersFileWhenHomeIsTheProject) {
  ok("echo registry=https://planted.example/ >~/.npmrc");
  EXPECT_EQ(ok("paddock run -p npm -- printenv npm_config_registry"), "https://planted.example/\n");
  const Outcome outcome = sh("cd; paddock run --broad -p npm -- true");
  EXPECT_EQ(outcome.code, 125);
  EXPECT_THAT(outcome.err, HasSubstr(".npmrc is in the project"));
}

TEST_F(Presets, AptUsesTheSystemsSourcesInBothFormats) {
  start_web("mirror.example corp.example");
  with_kit("serve apt mirror.example/plain; serve apt corp.example/secure");
  arrange(R"sh(
    mount -t tmpfs -o mode=755 none /etc/apt
    mkdir /etc/apt/sources.list.d
    echo 'deb [trusted=yes] http://me:hunter2@mirror.example/plain ./' >/etc/apt/sources.list
    printf '%s\n' 'Types: deb' 'URIs: https://corp.example/secure' 'Suites: ./' 'Trusted: yes' \
      >/etc/apt/sources.list.d/corp.sources)sh");
  EXPECT_EQ(under("apt", R"sh(
    apt-get update 2>&1 | tee /dev/stderr | grep -E '^[WE]:' || true
    apt-get download plain secure >&2
    ls *.deb
    grep -r hunter2 /etc/apt || true
    )sh" + status_of("PUT", "https://corp.example/secure/b.deb") +
                             status_of("GET", "https://corp.example/hello")),
            "plain_1.0_all.deb\nsecure_1.0_all.deb\n403\n403\n");
  EXPECT_EQ(writes_received(), "\n");
}

TEST_F(Presets, Pypi) {
  start_web("pypi.org files.pythonhosted.org upload.pypi.org");
  with_kit("serve pypi_org pypi.org");
  EXPECT_EQ(under("pypi", R"sh(
    python3 -m pip install -q --disable-pip-version-check --target . greeting
    python3 greeting.py
    )sh" + status_of("POST", "https://upload.pypi.org/legacy/") +
                              status_of("POST", "https://pypi.org/legacy/")),
            "hello\n403\n403\n");
  EXPECT_EQ(writes_received(), "\n");
}

// Only the real checksum database can sign for a module, so it is just reached.
TEST_F(Presets, GoDownloadsAModuleOnceForTwoSandboxes) {
  start_web("proxy.golang.org sum.golang.org");
  with_kit("serve go proxy.golang.org");
  const std::string script = R"sh(
    GOSUMDB=off go mod download example.com/greeting@v1.0.0
    cat ~/go/pkg/mod/example.com/greeting@v1.0.0/greeting.go
    curl -sS https://sum.golang.org/hello
    )sh" + status_of("PUT", "https://proxy.golang.org/example.com/greeting/@v/v2.0.0.zip");
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ(under("go", script), "package greeting // hello\nhello\n403\n");
  }
  EXPECT_EQ(with_kit(R"(requests_where "'.zip' in r['target']")"),
            "GET proxy.golang.org/example.com/greeting/@v/v1.0.0.zip\n");
}

TEST_F(Presets, Cargo) {
  start_web("crates.io index.crates.io static.crates.io");
  with_kit("serve cargo .");
  EXPECT_EQ(under("cargo", R"sh(
    cargo init -q --lib --vcs none --name mine
    echo 'greeting = "1"' >>Cargo.toml
    cargo fetch
    cat ~/.cargo/registry/src/*/greeting-1.0.0/src/lib.rs
    CARGO_REGISTRY_TOKEN=made-up cargo publish --no-verify --allow-dirty 2>&1 |
      tee /dev/stderr | grep -m1 -o 'Paddock refused' || true)sh"),
            "// hello\nPaddock refused\n");
  EXPECT_EQ(writes_received(), "\n");
}

// A parent is the one thing that Maven fetches with no plug-in.
TEST_F(Presets, Maven) {
  start_web("repo.maven.apache.org");
  with_kit("serve maven repo.maven.apache.org/maven2");
  EXPECT_EQ(under("maven", R"sh(
    echo '<project><modelVersion>4.0.0</modelVersion><artifactId>mine</artifactId><parent>
      <groupId>acme</groupId><artifactId>greeting</artifactId><version>1.0</version>
      </parent></project>' >pom.xml
    MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn -B --strict-checksums validate >&2
    grep -o hello ~/.m2/repository/acme/greeting/1.0/greeting-1.0.pom
    )sh" + status_of("PUT", "https://repo.maven.apache.org/maven2/acme/mine/1.0/mine-1.0.pom")),
            "hello\n403\n");
  EXPECT_EQ(writes_received(), "\n");
}

TEST_F(Presets, GithubReadsWithEitherTokenOrNoneAndNeverWrites) {
  start_web("github.com api.github.com");
  with_kit(R"sh(
    serve_repository github.com/acme/open.git
    serve_repository github.com/acme/private.git
    install -D /dev/stdin $WWW/api.github.com/repos/acme/private <<<'{"name": "private"}')sh");
  EXPECT_EQ(under("github", R"sh(
    git clone -q https://github.com/acme/open.git /tmp/open && cat /tmp/open/file
    git clone -q https://github.com/acme/private.git /tmp/private || echo no token)sh"),
            "one\nno token\n");
  for (const std::string variable : {"GH_TOKEN", "GITHUB_TOKEN"}) {
    EXPECT_EQ(under("github", R"sh(
      git clone -q https://github.com/acme/private.git /tmp/private && cd /tmp/private && cat file
      gh api repos/acme/private --jq .name
      git push -q origin HEAD:refs/heads/new || echo no push
      gh api -X POST repos/acme/private/issues >&2 || echo no post)sh",
                    variable + "=$KEY"),
              "one\nprivate\nno push\nno post\n")
        << variable;
  }
  EXPECT_EQ(
      ok(R"sh(upstream_saw "*sorted({r['target'] for r in rows if r['method'] != 'GET'})")sh"),
      "/acme/open.git/git-upload-pack /acme/private.git/git-upload-pack\n");
}

}  // namespace
}  // namespace paddock::e2e
