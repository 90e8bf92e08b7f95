#include <fmt/format.h>

#include "e2e/harness.h"

// Real programs, each with and without the proxy variables, tunnelled and inspected. The servers
// are in tools/host.sh and the clients in tools/clients.sh.

namespace paddock::e2e {
namespace {

class Tools : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (!IsSkipped()) arrange(kit + "start_web");
  }

  static std::string with_kit(const std::string& script) { return ok(kit + script); }

  // The client must print `line` in each way, and the timeline must show that it was that way.
  static void expect_four_ways(const std::string& client, const std::string& line) {
    EXPECT_EQ(with_kit("four_ways " + client), fmt::format("{0}\n{0}\n{0}\n{0}\n", line));
    EXPECT_EQ(with_kit("ways_taken"),
              "direct-inspected.example net.request\n"
              "direct-tunnelled.example net.tunnel\n"
              "proxied-inspected.example net.request\n"
              "proxied-tunnelled.example net.tunnel\n");
  }

  static inline const std::string kit = "source $SOURCE/tests/e2e/tools/host.sh\n";
};

TEST_F(Tools, Curl) {
  expect_four_ways("curl", "hello");
}

TEST_F(Tools, Wget) {
  expect_four_ways("wget", "hello");
}

TEST_F(Tools, GitClonesAndPushesMoreThanItsBuffer) {
  with_kit("serve_repository any/repo.git");
  expect_four_ways("git", "one");
  EXPECT_EQ(ok(R"(upstream_saw "*[r['token'] for r in rows if r['size'] > 2**21]")"),
            "held brokered held brokered\n");
  EXPECT_EQ(
      ok(R"sh(upstream_saw "*sorted({r['host'] for r in rows if r['token'] == 'unknown'})")sh"),
      "direct-tunnelled.example proxied-tunnelled.example\n");
}

TEST_F(Tools, NpmInstallsAScopedPackage) {
  with_kit("serve npm any/npm");
  expect_four_ways("npm", "hello");
  EXPECT_EQ(ok(R"sh(upstream_saw "sum(r['target'] == '/npm/@acme%2fgreeting' for r in rows)")sh"),
            "4\n");
}

TEST_F(Tools, Pip) {
  with_kit("serve pypi any");
  expect_four_ways("pip", "hello");
}

TEST_F(Tools, PythonWithStrictChecksAndCertifisOwnBundle) {
  if (!has_conda_tools()) GTEST_SKIP() << no_conda_tools;
  expect_four_ways("requests", "hello hello hello");
}

TEST_F(Tools, NodeFetch) {
  expect_four_ways("fetch", "hello");
}

TEST_F(Tools, Go) {
  expect_four_ways("go", "hello");
}

TEST_F(Tools, JavaWithBothOfItsClients) {
  expect_four_ways("java", "hello hello");
}

TEST_F(Tools, AnInstallationsOwnStoreIsCoveredUnlessTheAgentCanWriteIt) {
  EXPECT_EQ(ok(R"sh(
    pem=lib/python3.13/site-packages/certifi/cacert.pem jks=lib/security/cacerts
    for file in {~/sdk,.venv}/{$pem,$jks}; do install -D /dev/stdin $file <<<own; done
    echo 'files.read = ["~/sdk"]' >~/p.toml
    paddock run -p ~/p.toml -- bash -ec "
      cmp ~/sdk/$pem \$SSL_CERT_FILE
      cmp ~/sdk/$jks /etc/ssl/certs/java/cacerts
      keytool -list -storepass changeit -keystore ~/sdk/$jks | grep -c trustedCertEntry
      cat .venv/$pem .venv/$jks
      rm -r .venv"
    cat ~/sdk/$pem ~/sdk/$jks)sh"),
            "2\nown\nown\nown\nown\n");
}

TEST_F(Tools, AJailStartsWithTheHostsCertificatesAndNoJava) {
  arrange("mount -t tmpfs none /etc/ssl/certs; touch /etc/ssl/certs/ca-certificates.crt");
  ok(R"(echo 'files.read = ["/etc/ssl"]' >~/p.toml; paddock run -p ~/p.toml -- true)");
}

TEST_F(Tools, WebSocket) {
  arrange(kit + "start_streams");
  expect_four_ways("websocket 8443", "welcome HELLO intact 4000");
}

TEST_F(Tools, GrpcCallsFailsAndStreamsBothWays) {
  arrange(kit + "start_streams");
  expect_four_ways("grpc 9443", "HELLO, 5 failed early, 5 failed late, ONE, TWO, 0");
}

// A rule with a method admits only HTTP, so there is no inspected way for another protocol.
TEST_F(Tools, PsqlOverPlainTcp) {
  arrange(kit + "start_postgres");
  EXPECT_EQ(with_kit("four_ways psql 5432"), "42\nrefused\n42\nrefused\n");
  EXPECT_EQ(with_kit("ways_taken | grep -v refused"),
            "direct-tunnelled.example net.tunnel\nproxied-tunnelled.example net.tunnel\n");
}

}  // namespace
}  // namespace paddock::e2e
