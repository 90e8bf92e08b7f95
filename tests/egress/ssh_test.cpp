#include <sys/socket.h>

#include "base/crypto.h"
#include "base/process.h"
#include "base/unix_socket.h"
#include "egress/ssh_agent.h"
#include "egress/ssh_keys.h"
#include "egress/ssh_wire.h"
#include "support/testing.h"

namespace paddock::egress {
namespace {

// Keys come from the real ssh-keygen, so that the formats are not only checked against themselves.
struct MadeKey {
  std::string text;
  std::string line;  // "TYPE BASE64"
  std::string blob;

  explicit MadeKey(const std::string& options = "-t ed25519") {
    const Scratch scratch;
    Strings command{"ssh-keygen", "-q", "-N", "", "-C", "", "-f", scratch.path("key")};
    for (const std::string& word : split(options, " ")) command.push_back(word);
    EXPECT_EQ(why(output_of(command, {})), "ok");
    text = *read_file(scratch.path("key"), mib);
    line = trim(*read_file(scratch.path("key.pub"), mib));
    blob = base64_decode(split(line, " ").at(1)).value_or("");
  }

  std::string sign(std::string_view data) const {
    return *SshPrivateKey::parse(text)->sign(data, ssh_rsa_sha512);
  }
};

TEST(SshKeys, EachKindSignsAndIsVerified) {
  for (const char* options :
       {"-t ed25519", "-t ecdsa -b 256", "-t ecdsa -b 384 -m PEM", "-t ecdsa -b 521",
        "-t ecdsa -m PKCS8", "-t rsa -b 2048", "-t rsa -b 2048 -m PEM"}) {
    SCOPED_TRACE(options);
    const MadeKey made(options);
    const auto key = SshPrivateKey::parse(replace_all(made.text, "\n", "\r\n"));
    ASSERT_EQ(why(key), "ok");
    EXPECT_EQ(key->blob(), made.blob);
    const std::string signature = made.sign("data");
    EXPECT_TRUE(verify_ssh_signature(made.blob, signature, "data"));
    EXPECT_FALSE(verify_ssh_signature(made.blob, signature, "date"));
    EXPECT_EQ(why(key->sign("data", 0)) == "ok", !contains(options, "rsa"));
    for (size_t size = 0; size < made.blob.size(); size += 7) {
      EXPECT_FALSE(verify_ssh_signature(made.blob.substr(0, size), signature, "data"));
    }
    for (size_t size = 0; size < signature.size(); size += 7) {
      EXPECT_FALSE(verify_ssh_signature(made.blob, signature.substr(0, size), "data"));
    }
  }
}

TEST(SshKeys, AnUnusableKeyIsExplained) {
  for (const char* options : {"-t ed25519 -a 1", "-t ecdsa -m PEM", "-t ecdsa -m PKCS8"}) {
    EXPECT_THAT(why(SshPrivateKey::parse(MadeKey(options + std::string(" -N phrase")).text)),
                AllOf(HasSubstr("passphrase"), HasSubstr("env:SSH_AUTH_SOCK")));
  }
  const MadeKey made;
  EXPECT_THAT(why(SshPrivateKey::parse(made.line)), HasSubstr("public key"));
  for (size_t size = 0; size < 280; ++size) {
    EXPECT_THAT(why(SshPrivateKey::parse(made.text.substr(0, size))), HasSubstr("a whole")) << size;
  }
}

TEST(SshKeys, ACertificateGivesItsKey) {
  const Scratch scratch;
  const std::string authority = scratch.write("ca", MadeKey().text);
  for (const char* options : {"-t ed25519", "-t ecdsa", "-t rsa -b 1024"}) {
    const MadeKey made(options);
    const std::string path = scratch.write("host.pub", made.line);
    ASSERT_EQ(why(output_of({"ssh-keygen", "-qhIhost", "-s", authority, path}, {})), "ok");
    const Strings fields = split(*read_file(scratch.path("host-cert.pub"), mib), " ");
    EXPECT_EQ(without_certificate(base64_decode(fields.at(1)).value_or("")), made.blob);
  }
}

std::string names_for(const std::string& file, const char* host) {
  Strings names;
  for (const SshHostKey& key : find_host_keys(file, {*policy::Rule::parse(host)})) {
    names.push_back(policy::format_endpoint(key.endpoint.host, key.endpoint.port));
  }
  return join(names, " ");
}

TEST(SshHosts, FindsNamesPortsAndPatterns) {
  const std::string file = replace_all(
      "# c.example KEY\r\nA.example,b.example KEY note\r\n[p.example]:2222 KEY\nbroken x y\n"
      "*.w.test,!no.w.test KEY\n@cert-authority ca.example KEY\n",
      "KEY", MadeKey().line);
  EXPECT_EQ(names_for(file, "a.example"), "a.example:22");
  EXPECT_EQ(names_for(file, "*.example"), "a.example:22 b.example:22");
  EXPECT_EQ(names_for(file, "p.example:2222"), "p.example:2222");
  EXPECT_EQ(names_for(file, "*.example:2222"), "p.example:2222");
  EXPECT_EQ(names_for(file, "yes.w.test"), "yes.w.test:22");
  for (const char* host :
       {"a.example:2222", "p.example", "no.w.test", "c.example", "ca.example", "broken"}) {
    EXPECT_EQ(names_for(file, host), "") << host;
  }
}

TEST(SshHosts, ReadsHashedNamesAndDropsRevokedKeys) {
  const Scratch scratch;
  const MadeKey key;
  const std::string plain = fmt::format("a.example {0}\n[b.example]:2222 {0}\n", key.line);
  ASSERT_EQ(why(output_of({"ssh-keygen", "-Hf", scratch.write("hosts", plain)}, {})), "ok");
  const std::string hashed = *read_file(scratch.path("hosts"), mib);
  ASSERT_THAT(hashed, Not(HasSubstr("example")));
  const std::vector hosts{*policy::Rule::parse("a.example"), *policy::Rule::parse("c.example"),
                          *policy::Rule::parse("b.example:2222")};
  EXPECT_EQ(format_known_hosts(find_host_keys(hashed, hosts)), plain);
  EXPECT_THAT(find_host_keys(hashed + "@revoked * " + key.line, hosts), IsEmpty());
}

// Two credentials, each for one server, and a third server that is nobody's.
class SshAgentTest : public testing::Test, public SshSandbox {
 protected:
  const std::vector<SshCredential>& credentials() const override { return held; }
  bool may_reach(const policy::Endpoint& /*endpoint*/) const override { return reachable; }
  Task<Result<std::unique_ptr<SshSigner>>> open(std::string name, std::string) override {
    if (revoked) co_return fail("revoked");
    co_return signer_for_key(name == "git" ? key.text : second_key.text);
  }
  Task<Status> record_use(policy::Endpoint endpoint, events::CredentialUse details) override {
    if (!can_record) co_return fail("the disk is full");
    events.push_back(fmt::format("{}@{}", details.user, endpoint.host));
    co_return done;
  }
  Task<> record_refusal(policy::Endpoint /*endpoint*/, Refusal refusal) override {
    events.push_back(refusal.reason);
    co_return;
  }

  static std::string binding(const MadeKey& claimed, const MadeKey& signer, char forwarded = 0) {
    return ssh_message::extension +
           ssh_strings({"session-bind@openssh.com", claimed.blob, "id", signer.sign("id")}) +
           forwarded;
  }
  static std::string login(const MadeKey& as, const char* id = "id",
                           const MadeKey* host = nullptr) {
    const char* method = host != nullptr ? "publickey-hostbound-v00@openssh.com" : "publickey";
    return ssh_strings({id}) + '\x32' + ssh_strings({"git", "ssh-connection", method}) + '\1' +
           ssh_strings({"ssh-ed25519", as.blob}) +
           (host != nullptr ? ssh_strings({host->blob}) : "");
  }
  static std::string signing(const MadeKey& with, const std::string& data) {
    return ssh_message::sign + ssh_strings({with.blob, data}) + ssh_number(0);
  }

  // Sends the messages over one connection, and returns what was recorded.
  std::string talk(const Strings& messages) {
    events.clear();
    auto pair = make_socket_pair();
    for (const std::string& message : messages) {
      ignore(write_all(pair->write.get(), ssh_strings({message})));
    }
    shutdown(pair->write.get(), SHUT_WR);
    Loop loop;
    AsyncFd socket(std::move(pair->read));
    SshAgent agent(*this);
    loop.run(agent.serve(socket));
    socket.close();
    const auto replies = read_all(pair->write.get(), mib);
    last_reply.clear();
    const std::string bytes = replies ? *replies : "";
    for (SshReader reader(bytes); reader.ok() && !reader.finished();) last_reply = reader.string();
    // Whatever the test is about, a signature is given only if its use is the last record.
    EXPECT_EQ(last_reply.starts_with(ssh_message::signature),
              !events.empty() && contains(events.back(), "@"));
    return join(events, " ");
  }

  const MadeKey key, second_key, server, second_server, stranger;
  const std::vector<SshCredential> held{{"git", {{{"git.example", 22}, server.blob}}},
                                        {"second", {{{"second.example", 22}, second_server.blob}}}};
  const std::string bound = binding(server, server);
  const std::string request = signing(key, login(key));
  bool reachable = true;
  bool revoked = false;
  bool can_record = true;
  Strings events;
  std::string last_reply;
};

TEST_F(SshAgentTest, SignsALoginToTheBoundHost) {
  for (const std::string& data : {login(key), login(key, "id", &server)}) {
    EXPECT_EQ(talk({bound, signing(key, data)}), "git@git.example");
    EXPECT_TRUE(verify_ssh_signature(key.blob, SshReader(last_reply.substr(1)).string(), data));
  }
}

TEST_F(SshAgentTest, NeedsProofOfTheServer) {
  EXPECT_EQ(talk({request}), "ssh-unbound");
  EXPECT_EQ(talk({signing(key, login(key, ""))}), "ssh-unbound");
  EXPECT_EQ(talk({binding(server, stranger), request}), "ssh-unbound ssh-unbound");
  EXPECT_EQ(talk({bound, signing(key, login(key, "another id"))}), "ssh-unbound");
  EXPECT_EQ(talk({bound, signing(key, login(key, "id", &stranger))}), "ssh-unbound");
}

TEST_F(SshAgentTest, CannotBeForwarded) {
  EXPECT_EQ(talk({binding(server, server, 1), request}), "ssh-unbound ssh-unbound");
  EXPECT_EQ(talk({binding(stranger, stranger, 1), bound, request}),
            "ssh-unbound ssh-unbound ssh-unbound");
}

TEST_F(SshAgentTest, KeepsEachKeyToItsOwnHosts) {
  EXPECT_EQ(talk({binding(stranger, stranger), request}), "ssh-host");
  const std::string to_second = binding(second_server, second_server);
  EXPECT_EQ(talk({to_second, request}), "ssh-host");
  EXPECT_EQ(talk({to_second, signing(second_key, login(second_key))}), "git@second.example");
  reachable = false;
  EXPECT_EQ(talk({bound, request}), "ssh-host");
}

TEST_F(SshAgentTest, ListsAHostsOwnKeys) {
  const std::string list(1, ssh_message::list);
  EXPECT_EQ(talk({list}), "");
  EXPECT_THAT(last_reply, AllOf(HasSubstr(key.blob), HasSubstr(second_key.blob)));
  EXPECT_EQ(talk({bound, list}), "");
  EXPECT_EQ(last_reply,
            ssh_message::listed + ssh_number(1) + ssh_strings({key.blob, "paddock:git"}));
}

TEST_F(SshAgentTest, SignsNothingButLogins) {
  for (const std::string& data : {"SSHSIG" + ssh_strings({"git", "", "sha512", "hash"}),
                                  login(key) + "x", login(second_key)}) {
    EXPECT_EQ(talk({bound, signing(key, data)}), "ssh-request");
  }
  for (size_t size = 0; size < request.size(); ++size) {
    EXPECT_EQ(talk({bound, request.substr(0, size)}), "ssh-request");
  }
  // Add, remove all, load a smartcard library, lock, and an unknown extension.
  for (const char* message : {"\x11", "\x13", "\x14", "\x16", "\x1b"}) {
    EXPECT_EQ(talk({bound, message}), "ssh-request");
    EXPECT_EQ(last_reply, std::string(1, ssh_message::failure));
  }
}

TEST_F(SshAgentTest, GivesNoSignatureUnrecordedOrRevoked) {
  can_record = false;
  EXPECT_EQ(talk({bound, request}), "unrecorded");
  can_record = revoked = true;
  EXPECT_EQ(talk({bound, request}), "secret-missing");
}

TEST_F(SshAgentTest, HangsUpOnAMessageOverTheLimit) {
  EXPECT_EQ(talk({std::string(max_ssh_message, 'x'), bound, request}),
            "ssh-request git@git.example");
  EXPECT_EQ(talk({std::string(max_ssh_message + 1, 'x'), bound, request}), "too-large");
}

}  // namespace
}  // namespace paddock::egress
