#include "http/sigv4.h"

#include "base/crypto.h"
#include "base/json.h"
#include "base/process.h"
#include "support/testing.h"

namespace paddock::http {
namespace {

// AWS's own vectors: tests/aws-signing-test-suite/v4 of github.com/awslabs/aws-c-auth.
std::string vectors_folder() {
  const std::string named = environment_variable("SIGV4_VECTORS");
  return named.empty() ? "../shared/data/sigv4" : named;
}

struct Vector {
  Request request;
  std::string body;
};

// The vectors' requests are not valid HTTP: a target may hold a space.
Vector read_request(const std::string& text) {
  const size_t end = std::min(text.find("\n\n"), text.size());
  const Strings lines = split(replace_all(text.substr(0, end), "\n ", " "), "\n");
  Vector vector{{}, text.substr(std::min(end + 2, text.size()))};
  const size_t space = lines[0].find(' ');
  vector.request.method = lines[0].substr(0, space);
  vector.request.target = lines[0].substr(space + 1, lines[0].rfind(' ') - space - 1);
  for (size_t i = 1; i < lines.size(); ++i) {
    const size_t colon = lines[i].find(':');
    vector.request.headers.add(lines[i].substr(0, colon), lines[i].substr(colon + 1));
  }
  return vector;
}

void check_vector(const std::string& folder, const std::string& form) {
  SCOPED_TRACE(folder + " " + form);
  const auto file = [&](const std::string& name) { return *read_file(folder + "/" + name, mib); };
  const Json context = *parse_json(file("context.json"));
  const Json& given = member(context, "credentials");
  const AwsKeys keys{text_of(given, "access_key_id"), Secret(text_of(given, "secret_access_key")),
                     Secret(flag_of(context, "omit_session_token") ? "" : text_of(given, "token"))};
  auto [request, body] = read_request(file("request.txt"));
  const std::string date = join(split(text_of(context, "timestamp"), "-:"), "");
  Signing signing{text_of(context, "region"), text_of(context, "service"),
                  parse_amz_date(date).value_or(0), request.headers, hex(sha256({body}))};
  const PathForm path = flag_of(context, "normalize") ? PathForm::Normalized : PathForm::Literal;
  const Request expected = read_request(file(form + "-signed-request.txt")).request;
  Signature signature;
  if (form == "header") {
    if (flag_of(context, "sign_body")) {
      signing.headers.add("x-amz-content-sha256", signing.payload_hash);
    }
    signature = sign_in_headers(request, keys, signing, path);
    EXPECT_EQ(request.headers.get("authorization"), expected.headers.get("authorization"));
  } else {
    const std::chrono::seconds lifetime(number_of(context, "expiration_in_seconds"));
    signature = sign_in_query(request, keys, signing, path, lifetime);
    for (const char* name : {"X-Amz-Credential", "X-Amz-SignedHeaders", "X-Amz-Signature"}) {
      EXPECT_EQ(request.query(name), expected.query(name));
    }
  }
  EXPECT_EQ(signature.canonical_request, file(form + "-canonical-request.txt"));
  EXPECT_EQ(signature.string_to_sign, file(form + "-string-to-sign.txt"));
  EXPECT_EQ(signature.value, file(form + "-signature.txt"));
}

TEST(SigV4, MatchesAllOfTheVectorsOfAws) {
  if (!is_folder(vectors_folder())) GTEST_SKIP() << "outside test data is absent: sigv4";
  const Strings cases = expand_glob(vectors_folder() + "/*/context.json");
  EXPECT_GE(cases.size(), 38U);
  for (const std::string& path : cases) {
    check_vector(parent_of(path), "header");
    check_vector(parent_of(path), "query");
  }
}

// What the vectors leave out. The expected signatures were computed with botocore 1.43.
class SigV4Fixture : public testing::Test {
 protected:
  void prepare(const char* method, const char* target, const char* service, std::string_view hash) {
    request.method = method;
    request.target = target;
    request.headers.add("Host", "h.example");
    signing = {"eu-west-1", service, parse_amz_date("20300131T120000Z").value_or(0),
               request.headers, std::string(hash)};
  }

  AwsKeys keys{"AKIDMADEUP", Secret("made-up-secret"), Secret("made/up+token=")};
  Request request;
  Signing signing;
};

TEST_F(SigV4Fixture, PresignsForS3InPlaceOfAnOlderSignature) {
  prepare("GET", "/b/a%20b//../c%2B%C3%A9?X-Amz-Signature=old&versionId=1%202&x-amz-date=old", "s3",
          unsigned_payload);
  sign_in_query(request, keys, signing, path_form_of("s3"), 10min);
  EXPECT_EQ(request.target,
            "/b/a%20b//../c%2B%C3%A9?versionId=1%202&X-Amz-Algorithm=AWS4-HMAC-SHA256"
            "&X-Amz-Credential=AKIDMADEUP%2F20300131%2Feu-west-1%2Fs3%2Faws4_request"
            "&X-Amz-Date=20300131T120000Z&X-Amz-Expires=600&X-Amz-SignedHeaders=host"
            "&X-Amz-Security-Token=made%2Fup%2Btoken%3D&X-Amz-Signature="
            "cd80f97c4d839fd315e5908f9ce238e87ec53a1db0a75c608a957ba219f3c863");
}

TEST_F(SigV4Fixture, SignsAnUnsignedPayloadAndAFieldWithoutAValue) {
  prepare("PUT", "/b/a%20b//../c?uploads", "s3", unsigned_payload);
  signing.headers.add("X-Amz-Content-SHA256", unsigned_payload);
  EXPECT_EQ(sign_in_headers(request, keys, signing, path_form_of("s3")).value,
            "dfd237301b0f72564b788b1f9350f6df3501c5cf72d998c66f8f97818eb092c5");
}

TEST_F(SigV4Fixture, EscapesThePathTwiceForOtherServices) {
  prepare("GET", "/f/arn%3Aaws%2Fx//./y/", "lambda", hex(sha256({""})));
  const Signature signature = sign_in_headers(request, keys, signing, path_form_of("lambda"));
  EXPECT_THAT(signature.canonical_request, HasSubstr("\n/f/arn%253Aaws%252Fx/y/\n"));
  EXPECT_EQ(signature.value, "3c5e35d927016a93d1ff8750c6b2787274034055d56820d0436902686d3a2632");
}

TEST(SigV4, ReadsOnlyRealDates) {
  EXPECT_EQ(parse_amz_date("19700102T000001Z"), 86'401'000);
  for (const char* text : {"", "20300231T120000Z", "20300131T120000", "20300131T120000Zx"}) {
    EXPECT_EQ(parse_amz_date(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace paddock::http
