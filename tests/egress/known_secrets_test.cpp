#include "egress/known_secrets.h"

#include "base/crypto.h"
#include "base/json.h"
#include "egress/oauth.h"
#include "support/testing.h"

namespace paddock::egress {
namespace {

class KnowingSecrets : public testing::Test {
 protected:
  std::string in_text(std::string_view text) { return known_.in(vault_)->in_text(text); }
  std::string in_json(std::string json) {
    const std::string before = json;
    const bool replaced = known_.in(vault_)->in_json(json);
    EXPECT_EQ(replaced, json != before);
    return json;
  }

  Vault vault_;
  KnownSecrets known_;
};

TEST_F(KnowingSecrets, PreparesNothingUntilThereIsANewSecretThatIsLongEnough) {
  EXPECT_EQ(known_.in(vault_), nullptr);
  vault_.learn("fifteen-letters", "short");
  EXPECT_EQ(known_.in(vault_), nullptr);
  vault_.learn("sixteen-letters!", "ONE");
  const auto first = known_.in(vault_);
  EXPECT_EQ(known_.in(vault_), first);
  vault_.learn("another-long-secret", "TWO");
  const std::string text = "fifteen-letters sixteen-letters! another-long-secret";
  EXPECT_EQ(in_text(text), "fifteen-letters ONE TWO");
  EXPECT_EQ(first->in_text(text), "fifteen-letters ONE another-long-secret");
}

TEST_F(KnowingSecrets, KnowsEveryReadingAndToken) {
  const auto adopt = [&](const std::string& secret) {
    FoundCredential found{.name = "c", .placeholders = {"GIVEN", "GIVEN", "AWS"}};
    found.material.secret = Secret(secret);
    found.material.client_secret = Secret("the-secret-of-the-client");
    found.material.aws.secret = Secret("the-secret-key-for-aws");
    found.material.aws.session_token = Secret("the-session-token-for-aws");
    vault_.adopt(std::move(found));
  };
  adopt("the-first-reading");
  EXPECT_EQ(in_text("the-first-reading the-second-reading"), "GIVEN the-second-reading");
  adopt("the-second-reading");
  EXPECT_EQ(in_text("the-first-reading the-second-reading"), "GIVEN GIVEN");
  EXPECT_EQ(in_text("the-secret-of-the-client the-secret-key-for-aws the-session-token-for-aws"),
            "GIVEN AWS AWS");
  const auto grant = vault_.at("c").grant = std::make_shared<Grant>();
  grant->issued.push_back(std::make_shared<Secret>("an-issued-access-token"));
  grant->refresh_token = std::make_shared<Secret>("a-rotated-refresh-token");
  EXPECT_EQ(in_text("an-issued-access-token a-rotated-refresh-token"), "GIVEN GIVEN");
}

TEST_F(KnowingSecrets, FindsAKeyOfSeveralLinesWholeAndLineByLine) {
  const std::string begin = "-----BEGIN PRIVATE KEY-----";
  const std::string key = begin + "\nfirstLineOfTheRealKey\nsecondLineOfTheRealKey\nend=\n";
  const std::string stand_in = begin + "\nONE\nTWO\nEND\n";
  vault_.learn(key, stand_in);
  EXPECT_EQ(in_text(key), stand_in);
  EXPECT_EQ(in_text("1\t" + begin + "\r\n2\tfirstLineOfTheRealKey\r\n3\tsecondLineOfTheRealKey"),
            "1\t" + begin + "\r\n2\tONE\r\n3\tTWO");
  EXPECT_EQ(in_json(to_quoted(key)), to_quoted(stand_in));
  // As in a tool call's arguments.
  EXPECT_EQ(in_json(to_quoted(to_quoted(key))), to_quoted(to_quoted(stand_in)));
}

TEST_F(KnowingSecrets, KeepsJsonValidAndChangesOnlyTheStringsThatHoldASecret) {
  vault_.learn("n0123456789abcdef", "N");
  vault_.learn(R"(0123456789","abcdef)", "QUOTES");
  vault_.learn("pässwörd-0123456789\\", "\"U\"");
  for (const char* same : {R"({ "a" : "\n0123456789abcdef\/" })", R"(["0123456789","abcdef"])",
                           R"(["n0123456789abcde..."])", "\"cut short, with no quote\\"}) {
    EXPECT_EQ(in_json(same), same);
  }
  EXPECT_EQ(in_json(R"([ "\u0041", "\\n0123456789abcdef" , "0123456789\",\"abcdef"])"),
            R"([ "\u0041", "\\N" , "QUOTES"])");
  EXPECT_EQ(in_json(R"({"p\u00e4ssw\u00f6rd-0123456789\\":1})"), R"({"\"U\"":1})");
  EXPECT_EQ(in_json(R"(["\n0123456789abcdef\ud83d n0123456789abcdef\n"])"),
            R"(["\n0123456789abcdef\ud83d N\n"])");
}

TEST_F(KnowingSecrets, LeavesSignedThinkingAlone) {
  vault_.learn("made-up-by-the-model", "M");
  EXPECT_EQ(
      in_json(R"({"thinking" : "made-up-by-the-model", "a":["thinking","made-up-by-the-model"]})"),
      R"({"thinking" : "made-up-by-the-model", "a":["thinking","M"]})");
}

TEST_F(KnowingSecrets, FindsTheStartOfASecretThatAnExcerptCuts) {
  vault_.learn("a-secret-that-is-cut-by-an-excerpt", "WHOLE");
  std::string json = R"(["x a-secret-that-is-cut...","not enough: a-secret..."])";
  EXPECT_TRUE(known_.in(vault_)->in_excerpts(json));
  EXPECT_EQ(json, R"(["x paddock-placeholder...","not enough: a-secret..."])");
}

TEST_F(KnowingSecrets, TellsThousandsApartThoughTheyBeginAlike) {
  std::string text;
  std::string expected;
  for (int i = 0; i < 2000; ++i) {
    const std::string secret = "arn:aws:%41\\n:" + hex(sha256({std::to_string(i)})).substr(i % 50);
    vault_.learn(secret, fmt::format("<{}>", i));
    text += secret + " " + percent_encode(secret) + " " + secret.substr(0, 20) + "\n";
    expected += fmt::format("<{0}> <{0}> {1}\n", i, secret.substr(0, 20));
  }
  EXPECT_TRUE(in_text(text) == expected);
}

TEST_F(KnowingSecrets, FindsASecretThatIsMostlyLineEnds) {
  const std::string secret = "a" + std::string(20, '\n') + "b";
  vault_.learn(secret, "X");
  EXPECT_EQ(in_text("<" + secret + ">"), "<X>");
}

}  // namespace
}  // namespace paddock::egress
