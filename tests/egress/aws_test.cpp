#include "egress/aws.h"

#include "base/crypto.h"
#include "base/log.h"
#include "support/testing.h"

namespace paddock::egress {
namespace {

std::string keys_in(std::string_view text, const std::string& profile = "") {
  const auto source = parse_aws_keys(text, profile);
  if (!source) return source.error().message;
  return fmt::format("{} {} {} {}", source->keys.id, source->keys.secret.reveal(),
                     source->keys.session_token.reveal(), source->expires_at_ms.value_or(0));
}

TEST(AwsKeys, ReadsACredentialsFileHoweverItWasSaved) {
  const std::string file =
      "; mine\n[default]\naws_access_key_id=ID\naws_secret_access_key = s/+=\n\n"
      "[ profile work ] # old\n  AWS_Access_Key_Id : 'W' # note\n#aws_access_key_id=X\n"
      "aws_secret_access_key=\"w\"\naws_session_token=t==";
  std::string wide = "\xFF\xFE";
  for (const char c : file) wide += {c, '\0'};
  for (const std::string& text : {file, "\xEF\xBB\xBF" + replace_all(file, "\n", "\r\n"), wide}) {
    EXPECT_EQ(keys_in(text), "ID s/+=  0");
    EXPECT_EQ(keys_in(text, "work"), "W w t== 0");
    EXPECT_EQ(keys_in(text, "play"), "there is no profile [play]");
  }
}

TEST(AwsKeys, ReadsWhatTheCliExports) {
  for (const auto& [time, keys] : {std::pair("1970-01-02T00:00:00Z", "ID s t 86400000"),
                                   std::pair("1970-01-02T01:30:00.25+01:30", "ID s t 86400250")}) {
    EXPECT_EQ(keys_in(fmt::format(R"({{"Version": 1, "AccessKeyId": "ID", "SecretAccessKey": "s",
                                       "SessionToken": "t", "Expiration": "{}"}})",
                                  time)),
              keys);
  }
  EXPECT_EQ(keys_in("export AWS_ACCESS_KEY_ID=ID\nexport AWS_SECRET_ACCESS_KEY=s\n"), "ID s  0");
}

TEST(AwsKeys, ReadsTheTokenOfARole) {
  EXPECT_EQ(keys_in(R"({"Code": "Success", "AccessKeyId": "ID", "SecretAccessKey": "s",
                        "Token": "t", "Expiration": "1970-01-02T00:00:00Z"})"),
            "ID s t 86400000");
}

TEST(AwsKeys, ErrorsNameTheCauseAndNoValue) {
  const StringMap cases{
      {"hush", "expected AWS keys"},
      {R"({"AccessKeyId": "hush)", "not valid JSON"},
      {R"({"AccessKeyId": "hush"})", "SecretAccessKey is missing"},
      {R"({"AccessKeyId": "hush\r\nX: y", "SecretAccessKey": "hush"})", "AccessKeyId holds"},
      {R"({"AccessKeyId": "a", "SecretAccessKey": "b", "Expiration": "hush"})", "not a time"},
      {"[default]\naws_secret_access_key=hush", "aws_access_key_id is missing"},
      {"[default]\nrole_arn=hush", "export-credentials --profile default"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(keys_in(text), AllOf(HasSubstr(cause), Not(HasSubstr("hush"))));
  }
}

http::Request request_with(const std::string& target, const Strings& authorizations = {}) {
  http::Request request;
  request.method = "PUT";
  request.target = target;
  request.headers.add("Host", "h.example");
  for (const std::string& value : authorizations) request.headers.add("Authorization", value);
  return request;
}

std::string signed_for(const char* service, const char* names = "host") {
  return fmt::format(
      "AWS4-HMAC-SHA256 Credential=JAIL/20200101/eu-west-1/{}/aws4_request,SignedHeaders={},"
      "Signature=00",
      service, names);
}

std::string presigned(const char* date, const char* seconds = "60") {
  return fmt::format(
      "/b/k?X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=JAIL%2F20200101%2Feu-west-1%2Fs3%2F"
      "aws4_request&X-Amz-Date={}&X-Amz-Expires={}&X-Amz-SignedHeaders=host&X-Amz-Signature=00",
      date, seconds);
}

TEST(AwsKeyId, IsFoundInEveryForm) {
  EXPECT_EQ(aws_key_id_of(request_with("/?q=X-Amz-Credential", {"Bearer AWS"})), std::nullopt);
  for (const std::string& value : Strings{signed_for("s3"), "AWS JAIL:c2ln", "aws\tJAIL:c2ln",
                                          "AWS4-ECDSA-P256-SHA256 Credential=JAIL/1/s3/x"}) {
    EXPECT_EQ(aws_key_id_of(request_with("/", {value})), "JAIL") << value;
  }
  for (const std::string& target :
       Strings{presigned("x"), "/?AWSAccessKeyId=JAIL", "/?a=1;x-amz-%43redential=JAIL/1"}) {
    EXPECT_EQ(aws_key_id_of(request_with(target)), "JAIL") << target;
  }
}

TEST(AwsKeyId, ASecondKeyCannotHideBehindTheFirst) {
  const auto several = aws_key_id_of(request_with("/?AWSAccessKeyId=EVIL", {signed_for("s3")}));
  EXPECT_THAT(several, testing::Optional(HasSubstr("no single key")));
  EXPECT_EQ(aws_key_id_of(request_with("/", {signed_for("s3"), "AWS EVIL:x"})), several);
  EXPECT_EQ(aws_key_id_of(request_with("/", {signed_for("s3") + ",Credential=EVIL/"})), several);
  EXPECT_EQ(aws_key_id_of(request_with(presigned("x") + "&X-Amz-Credential=EVIL")), several);
  EXPECT_EQ(aws_key_id_of(request_with("/", {"AWS3 AWSAccessKeyId=EVIL"})), several);
}

class SignAgain : public testing::Test {
 protected:
  // The new signature, or the error's message.
  std::string sign(http::Request made) {
    request = std::move(made);
    std::string outcome;
    loop.run(sign_into(outcome));
    return outcome;
  }

  Task<> sign_into(std::string& outcome) {
    const auto result = co_await sign_again(request, keys, hasher);
    outcome = result ? join(*result, " ") : result.error().message;
  }

  Loop loop;
  Workers workers{loop, 1};
  BodyHasher hasher{workers};
  http::AwsKeys keys{"REAL", Secret("made-up-secret"), Secret("made-up-token")};
  http::Request request;
};

TEST_F(SignAgain, HashesTheBodyAndSignsTheHeadersThatGoOn) {
  auto made = request_with(
      "/a", {signed_for("sqs", "accept-encoding;content-length;expect;host;x-amz-target")});
  made.headers.add("X-Amz-Target", "Send");
  made.headers.add("Accept-Encoding", "gzip");
  made.headers.add("User-Agent", "unsigned");
  made.headers.add("X-Amz-Security-Token", "the jail's");
  made.body = http::string_body("hello");
  const std::int64_t before = now_ms() - 1000;
  const std::string signature = sign(std::move(made));
  const std::int64_t time = http::parse_amz_date(request.headers.get("x-amz-date")).value_or(0);
  EXPECT_GE(time, before);

  auto expected = request_with("/a");
  expected.headers.add("Content-Length", "5");
  expected.headers.add("X-Amz-Target", "Send");
  const http::Signing signing{"eu-west-1", "sqs", time, expected.headers, hex(sha256({"hello"}))};
  EXPECT_EQ(signature, sign_in_headers(expected, keys, signing, http::PathForm::Normalized).value);
  EXPECT_EQ(request.headers.get("authorization"), expected.headers.get("authorization"));
  EXPECT_EQ(request.headers.get("x-amz-security-token"), "made-up-token");
  EXPECT_EQ(request.body->length(), 5U);
}

TEST_F(SignAgain, ALargeBodyNeedsADeclaredHashThatIsNotSignedByChunk) {
  const auto with_hash = [&](std::string_view hash) {
    auto made = request_with("/b/k", {signed_for("s3")});
    if (!hash.empty()) made.headers.add("x-amz-content-sha256", hash);
    made.body = http::string_body(std::string(32 * mib + 1, 'x'));
    return sign(std::move(made));
  };
  EXPECT_THAT(with_hash("STREAMING-UNSIGNED-PAYLOAD-TRAILER"), testing::MatchesRegex("[0-9a-f]+"));
  EXPECT_THAT(with_hash("STREAMING-AWS4-HMAC-SHA256-PAYLOAD"), HasSubstr("chunk by chunk"));
  EXPECT_THAT(with_hash(""), HasSubstr("without x-amz-content-sha256: the body is larger"));
}

TEST_F(SignAgain, HoldsFourOfTheLargestBodiesAtOnce) {
  const auto sign_another = [&] {
    auto made = request_with("/b/k", {signed_for("s3")});
    made.body = http::string_body(std::string(32 * mib, 'x'));
    return sign(std::move(made));
  };
  std::vector<std::unique_ptr<http::Body>> under_way;
  for (int n = 0; n < 4; ++n) {
    EXPECT_THAT(sign_another(), testing::MatchesRegex("[0-9a-f]+"));
    under_way.push_back(std::move(request.body));
  }
  EXPECT_THAT(sign_another(), HasSubstr("this jail has over 128"));
  under_way.pop_back();
  EXPECT_THAT(sign_another(), testing::MatchesRegex("[0-9a-f]+"));
}

TEST_F(SignAgain, APresignedUrlKeepsItsDateUnlessThatIsInTheFuture) {
  const std::string signature = sign(request_with(presigned("20200101T000000Z")));
  EXPECT_EQ(request.query("X-Amz-Signature"), signature);
  EXPECT_EQ(request.query("X-Amz-Credential"), "REAL/20200101/eu-west-1/s3/aws4_request");
  EXPECT_EQ(request.query("X-Amz-Date"), "20200101T000000Z");
  EXPECT_EQ(request.query("X-Amz-Expires"), "60");
  sign(request_with(presigned("29990101T000000Z")));
  EXPECT_EQ(aws_key_id_of(request), "REAL");
  EXPECT_LE(http::parse_amz_date(request.query("X-Amz-Date")), now_ms());
}

TEST_F(SignAgain, SaysWhatItCannotSign) {
  EXPECT_THAT(sign(request_with("/", {"AWS JAIL:c2ln"})), HasSubstr("SigV2"));
  EXPECT_THAT(sign(request_with("/?AWSAccessKeyId=JAIL")), HasSubstr("SigV2"));
  EXPECT_THAT(sign(request_with("/", {"AWS4-ECDSA-P256-SHA256 x"})), HasSubstr("SigV4A"));
  EXPECT_THAT(sign(request_with("/", {signed_for("a/b")})), HasSubstr("malformed"));
  EXPECT_THAT(sign(request_with(presigned("x"), {"Bearer x"})), HasSubstr("more than once"));
  EXPECT_THAT(sign(request_with(presigned("x"))), HasSubstr("X-Amz-Date"));
  EXPECT_THAT(sign(request_with(presigned("20200101T000000Z", "604801"))), HasSubstr("at most"));
}

}  // namespace
}  // namespace paddock::egress
