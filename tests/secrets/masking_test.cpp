#include "secrets/masking.h"

#include <re2/re2.h>

#include "base/crypto.h"
#include "policy/presets.h"
#include "policy/profile.h"
#include "secrets/placeholder.h"
#include "support/testing.h"

namespace paddock::secrets {
namespace {

const std::string stripe = "sk_live_" + std::string("m4deUp0m4deUp0m4deUp0m4deUp0");
const std::string github = "ghp_" + std::string("madeUp0madeUp1madeUp2madeUp3madeUp40");

Masking masking_of(const std::string& format, const std::string& profile = "") {
  static std::vector<std::shared_ptr<const Catalogue>> alive;
  alive.push_back(Catalogue::with(policy::combine({{"test", profile}})->secrets));
  return {*alive.back(), "salt", format};
}

// The text with each secret between « and ».
std::string marked(const std::string& text, const std::string& format = "assignments",
                   const std::string& profile = "") {
  const auto masked = masking_of(format, profile).mask(text);
  if (!masked) return masked.error().message;
  std::string shown = text;
  for (auto key = masked->keys.rbegin(); key != masked->keys.rend(); ++key)
    shown.insert(key->span.end, "»").insert(key->span.begin, "«");
  return shown;
}

void expect_found(const Strings& texts, const std::string& format = "assignments") {
  for (const std::string& text : texts)
    EXPECT_EQ(marked(replace_all(replace_all(text, "«", ""), "»", ""), format), text);
}

std::string hosts_of(const std::string& text, const std::string& format = "assignments",
                     const std::string& profile = "") {
  const Masked masked = *masking_of(format, profile).mask(text);
  Strings hosts;
  for (const Key& key : masked.keys) {
    for (const policy::Rule& host : key.use.hosts) hosts.push_back(host.text());
  }
  return join(hosts, " ");
}

TEST(SecretRules, TheShippedOnesPassAProfilesChecks) {
  EXPECT_EQ(why(policy::combine({policy::secrets_layer()})), "ok");
  EXPECT_THAT(why(policy::combine({{"p", "secrets.names = ['(']"}})), HasSubstr("no regular"));
  EXPECT_THAT(why(policy::combine({{"p", "secrets.keys.a.shape = 'x*'"}})), HasSubstr("empty"));
  EXPECT_THAT(why(policy::combine({{"p", "secrets.keys.a.hosts = ['a.test']"}})),
              HasSubstr("names"));
}

TEST(Masking, LeavesSettingsAlone) {
  expect_found({"PORT=3000",
                "DEBUG=app:*",
                "NODE_ENV=development",
                "FEATURE=on",
                "AUTH_ENABLED=true",
                "DATABASE_URL=postgres://app:dev1x9@localhost:5432/app",
                "REDIS=redis://:s3cr3t@127.0.0.1",
                "API=https://api.example.com/v1/users?limit=10",
                "AWS_REGION=us-east-1",
                "MODEL=claude-sonnet-4-5-20250929",
                "JWT_ALGORITHM=HS256",
                "TOKEN_EXPIRY=3600",
                "MAX_TOKENS=4096",
                "TIMEOUT=30000ms",
                "APP_TITLE=\"My Great App\"",
                "TZ=Europe/Berlin",
                "PASSWORD_MIN_LENGTH=8",
                "SSH_KEY=~/.ssh/deploy",
                "FROM=no-reply@example.com",
                "API_KEY=",
                "API_KEY=\"\"",
                "API_KEY= # to be filled in",
                "API_KEY=your-key-here",
                "API_KEY=${OTHER_KEY}",
                "export API_KEY=$(pass show api)",
                "TOKEN=op://dev/app/token",
                "POSTGRES_PASSWORD=postgres",
                "NODE_OPTIONS=--max-old-space-size=4096",
                "CRON=\"*/5 * * * *\"",
                "# Get your token: visit the dashboard",
                "# --------",
                "ORIGINS=http://localhost:3000,https://app.example.com",
                "use flake",
                "GOOGLE_APPLICATION_CREDENTIALS=service-account.json",
                "SSL_KEY=certs/dev.key",
                "PASSWORD_RESET_TIMEOUT=3600",
                "BCRYPT_SALT=10",
                "SECRETS_PROVIDER=aws",
                "DATABASE_URL=\"file:./dev.db?connection_limit=1\"",
                "DB_DATABASE=shop2024",
                "PEERS=kafka1:9092,web01",
                "size = \"m5.2xlarge\"",
                "save-prefix=^",
                "PACKAGE=@upstash/context7-mcp@latest",
                "TOKEN=${TOKEN:-}",
                "TOKEN=${GH_TOKEN:?missing}",
                "TOKEN=`cat ~/.token`",
                "TOKEN=\"$(pass show \"a/b\")\"",
                "password: <%= ENV[\"X\"] %>",
                "URL=app:dev1@tcp(localhost:3306)/app",
                "JWT_SECRET=dev-secret-change-in-production",
                "COLOR=#ff8800",
                "GOOGLE_CLIENT_ID=123456789012-a1b2c3d4e5f6g7h8.apps.googleusercontent.com",
                "LOG_FILE=/var/log/app/2026-01-01.log",
                "GREETING=Grüße",
                "BIND=0.0.0.0:8080",
                "URL=postgres://${USER}:${PASS}@db.example.com/app",
                "registry=https://r.example/@a/"});
}

TEST(Masking, TakesWhatCouldBeASecretForOne) {
  expect_found(
      {"STRIPE=«" + stripe + "»",
       "DB_PASS=«hunter»",
       "PGPASSWORD=«opensesame»",
       "FOO=«hunter2»",
       "WEIRD=«Xk29fj3Kd9sLq»",
       "THING=«p@ss!word»",
       "PIN=«4711»",
       "apiKey: «abcdef»",
       "SECRET_KEY_BASE=\"«two words»\" # why",
       "export TOKEN='«a b»'",
       "A=1 B_TOKEN=«x7»",
       "APP_KEY=base64:«c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0MTI=»",
       "DATABASE_URL=postgres://app:«s3cr3t»@db.example.com/app",
       "DATABASE_URL=postgres://app:«s3/c#r@3t»@db.example.com/app",
       "URL=jdbc:mysql://db.example.com/app?user=me&password=«s3cr3t»",
       "DSN=https://«0123456789abcdef0123456789abcdef»@o1.ingest.example/2",
       "HOOK=https://hooks.example.com/services/T01/B02/«Zx81kPq7Lm20Vb55Rt93Aa12»",
       "LOCAL=http://localhost:3000/?k=«" + stripe + "»",
       "CONN=\"Server=db;User=me;Password=«s3cr3t»;\"",
       "# OLD_TOKEN=«abcdef»",
       "# it was «Zx81kPq7Lm20Vb55Rt93» once",
       "«Zx81kPq7Lm20Vb55Rt93Aa==»",
       "A=1 # was «" + github + "»",
       "PASSWORD=«\"a\"b»",
       "HEADER_TOKEN=Bearer «abcdef»",
       "PASSWORD=«Zx81kPq7Lm20»\nLOCAL=redis://:«Zx81kPq7Lm20»@localhost",
       "PASSWORD=«myproject»\nURL=pg://myproject:myproject@localhost/myproject",
       "URL=jdbc:sqlserver://db.example:1433;user=sa;password=«abc»;encrypt=true",
       "URL=app:«a@c»@tcp(db.example:3306)/app",
       "URL=pg://app:«a,b)c»@db.example/app",
       "URLS=http://localhost:1,https://me:«abc»@a.example",
       "DB_PASS_RO=«correcthorse»",
       "THING=«Ek2(9fjLq0Zx»",
       "password:\n  «abc»\nport: 1",
       "api_keys = [\n  \"«abc»\",\n]\nplain",
       "PASSWORD=\\\n«abc»",
       "CMD=\"curl -u me:«abc» x; mysql -h db -p«def»\"",
       R"(KEY="-----BEGIN PRIVATE KEY-----\n«MIIEvQ\nkqhkiG9w0=»\n-----END PRIVATE KEY-----\n")",
       "TOKEN=\"«line one\nline two»\"\nPORT=1"});
}

TEST(Masking, ReadsAFileHoweverItWasSaved) {
  expect_found({"\xEF\xBB\xBFTOKEN=«abc»\r\nPORT=1\r\n", "PORT=1\rTOKEN=«abc»\r",
                "  TOKEN = «abc»  \n\n", "TOKEN=«caf\xE9»\nPORT=1", "TOKEN=«“abc”»"});
  const std::string utf16("\xFF\xFEK\0E\0Y\0=\0a\0b\0\n\0A\0=\0002\0", 22);
  EXPECT_TRUE(RE2::FullMatch(masking_of("assignments").mask(utf16)->text, "KEY=\\w{16}\nA=2"));
}

TEST(Masking, KnowsTheOtherKindsOfFile) {
  expect_found(
      {"//npm.corp.example/:_authToken=«abc»\nalways-auth=true", "_auth=«bWU6cHc=»",
       "[pypi]\nusername = __token__\npassword = «abc»",
       "region = \"eu-west-1\"\ndb_password = \"«abc»\"", "tokens_key = [\"«a1»\", \"«b2»\"]",
       "tags = {\n  team = \"core\"\n  secret = \"«abc»\"\n}",
       "token = <<EOT\n«abc\ndef»\nEOT\nsize = 3", "db:\n  password: |\n    «abc»\n  port: 1"});
  expect_found(
      {"[remote \"o\"]\n\turl = https://me:«abc»@git.example/a/0123456789abcdef0123.git",
       "[url \"https://«" + github + "»@github.com/\"]\n\tinsteadOf = gh:",
       "[http]\n\textraheader = AUTHORIZATION: basic «eDp5»",
       "[remote \"o\"]\n\turl = git@github.com:a/b.git\n[user]\n\tsigningkey = 3AA5C34371567BD2"},
      "git");
  expect_found(
      {"machine a.example login me password «abc»\ndefault login password password \"«a b»\""},
      "netrc");
  expect_found(
      {R"({"env": {"API_TOKEN": "«abc»", "PORT": "1"}, "args": ["--token", "«def»", "x"]})",
       R"x({"allow": ["Bash(npm run test:*)", "mcp__github__get_issue", "Bash(curl -H \"Authorization: Bearer «a1b2c3»\")"]})x",
       "{\"id\": \"i-0a1b2c3d4e5f\", // «Zx81kPq7Lm20Vb55Rt93»\n \"result\": \"«x9!kQ2#a»\",}"},
      "json");
  expect_found(
      {"-----BEGIN CERTIFICATE-----\nMIIEvQIBADANBgkqhkiG9w0\n-----END CERTIFICATE-----\n",
       "-----BEGIN EC PRIVATE KEY-----\r\n«MIIEvQIB\r\nADANBg==»\r\n-----END EC PRIVATE KEY-----",
       "-----BEGIN PRIVATE KEY-----\n«MIIEvQIB»", "«0123456789abcdef»\n"},
      "key");
}

TEST(Masking, ACommentInANetrcIsNoKeyword) {
  expect_found({"# work account\nmachine a.example\n# app password\npassword «abc»\n# login me "
                "password «def»"},
               "netrc");
}

TEST(Masking, AFileWithACommonNameMustHoldAKeyToCount) {
  expect_found(
      {R"({"forgotPassword": "Forgot your password?", "request_id": "0123456789abcdef0123"})",
       "not JSON", R"({"password": "«s3cr3t-word»", "other": "«0123456789abcdef0123»"})"},
      "json_if_keyed");
}

TEST(Masking, RefusesWhatItCannotRead) {
  EXPECT_EQ(marked("A=1\nB=\"abc\nC=2"), "a quote in line 2 is never closed");
  EXPECT_EQ(marked(std::string("A=1\0", 4)), "it is not text");
  EXPECT_EQ(marked(R"({"a": "b)", "json"), "it is not JSON");
  EXPECT_EQ(marked("", "json"), "");
}

TEST(Masking, AProfileAddsToWhatIsKnown) {
  EXPECT_EQ(marked("A_TOKEN=" + stripe + "\nB_TOKEN=b", "assignments", "secrets.show = ['A_*']"),
            "A_TOKEN=" + stripe + "\nB_TOKEN=«b»");
  EXPECT_EQ(marked("MAGIC=word", "assignments", "secrets.names = ['MAGIC']"), "MAGIC=«word»");
  const std::string acme = "[secrets.keys.acme]\nhosts = ['acme.test']\n";
  EXPECT_EQ(hosts_of("A=ac_word", "assignments", acme + "shape = '(ac_)\\w+'"), "acme.test");
  EXPECT_EQ(hosts_of("A=" + stripe, "assignments", acme + "names = ['A']"), "acme.test");
}

TEST(Masking, AKeyIsForItsServiceOrForTheHostThatItsFileNames) {
  EXPECT_EQ(hosts_of("A=" + stripe), "api.stripe.com files.stripe.com");
  EXPECT_EQ(hosts_of("TOKEN=abcdef"), "");
  EXPECT_EQ(hosts_of("//npm.corp.example/x/:_authToken=abc"), "npm.corp.example");
  EXPECT_EQ(hosts_of("url = https://me:" + github + "@git.corp.example/a", "git"),
            "git.corp.example");
  EXPECT_EQ(
      hosts_of("[http \"https://a.example/\"]\nextraheader = Authorization: Basic eDp5", "git"),
      "a.example");
  EXPECT_EQ(hosts_of("machine a.example password abc", "netrc"), "a.example");
}

TEST(Placeholder, HasTheShapeOfItsSecretAndNothingElseOfIt) {
  const std::vector<std::pair<std::string, std::string>> shapes{
      {"0123456789abcdef0123456789abcdef", "[0-9a-f]{32}"},
      {"550e8400-e29b-41d4-a716-446655440000", "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"},
      {"c2VjcmV0c2VjcmV0c2Vj+mV0c2VjcmV0c2VjcmV0MTI=", "[0-9A-Za-z]{42}A="},
      {"MIIEvQIBADANBg\\nkqhkiG9w0", R"(\w{14}\\n\w{9})"},
      {"p@ss word", "[0-9A-Za-z]{16}"},
      {"eyJhIjoxfQ.eyJiIjoyfQ.c2ln", R"(eyJ\w+\.eyJ\w+\.\w{43})"}};
  for (const auto& [secret, shape] : shapes) {
    const std::string placeholder = placeholder_for("salt", secret, 0);
    EXPECT_TRUE(RE2::FullMatch(placeholder, shape)) << placeholder;
    EXPECT_NE(find_mark(placeholder), std::string::npos);
    EXPECT_EQ(placeholder_for("salt", secret, 0), placeholder);
    EXPECT_NE(placeholder_for("other", secret, 0), placeholder);
  }
  EXPECT_TRUE(RE2::FullMatch(masking_of("assignments").mask("A=" + stripe)->text,
                             "A=sk_live_PADDOCKX[0-9A-Za-z]{20}"));
}

class Unmasking : public testing::Test {
 protected:
  // What the real text becomes by an edit, in which § stands for its first placeholder.
  std::string after(const std::string& real, const std::string& edit) {
    const std::string placeholder = masking.mask(real)->keys.at(0).placeholder;
    const auto unmasked = masking.unmask(real, replace_all(edit, "§", placeholder), {});
    if (!unmasked) return unmasked.error().message;
    lost = unmasked->lost.size();
    return replace_all(unmasked->text, placeholder, "§");
  }

  Masking masking = masking_of("assignments");
  size_t lost = 0;
  const std::string refused = "it would put a placeholder in the place of a key";
};

TEST_F(Unmasking, KeepsAKeyWhereverItStaysASecret) {
  EXPECT_EQ(after("TOKEN=abc\r\n", "PORT=2\r\nTOKEN=§\r\nNEW_TOKEN=x"),
            "PORT=2\r\nTOKEN=abc\r\nNEW_TOKEN=x");
  EXPECT_EQ(after("TOKEN=abc", "export API_TOKEN=\"§\""), "export API_TOKEN=\"abc\"");
  EXPECT_EQ(after("TOKEN=abc", "# TOKEN=§"), "# TOKEN=abc");
  EXPECT_EQ(lost, 0);
}

TEST_F(Unmasking, SaysWhichKeysAnEditTakesOut) {
  EXPECT_EQ(after("TOKEN=abc\nPORT=1", "TOKEN=def\nPORT=1"), "TOKEN=def\nPORT=1");
  EXPECT_EQ(lost, 1);
}

TEST_F(Unmasking, PutsNoKeyWhereTheNextJailWouldSeeIt) {
  EXPECT_EQ(after("TOKEN=abc", "TOKEN=§\nPORT=§"), "TOKEN=abc\nPORT=§");
  EXPECT_EQ(after("TOKEN=abc", "PORT=§"), refused);
  EXPECT_EQ(after("U=pg://a:abc@db.example/x", "U=pg://a:§@localhost/x"), refused);
  EXPECT_EQ(after("U=pg://a:abc@db.example/x", "U=pg://a:§@db.example/y"),
            "U=pg://a:abc@db.example/y");
}

TEST_F(Unmasking, LeadsNoKeyToAnotherHost) {
  EXPECT_EQ(after("//a.example/:_authToken=abc", "//b.example/:_authToken=§"), refused);
  EXPECT_EQ(after("TOKEN=abc", "TOKEN=§\nMISTRAL_API_KEY=§"), "TOKEN=abc\nMISTRAL_API_KEY=§");
  EXPECT_EQ(after("//a.example/:_authToken=abc", "//a.example/x/:_authToken=§"),
            "//a.example/x/:_authToken=abc");
}

TEST_F(Unmasking, LetsNoOtherPlaceholderReplaceAKey) {
  EXPECT_EQ(after("TOKEN=abc", "TOKEN=" + placeholder_for("salt", "stale", 0)), refused);
  EXPECT_EQ(after("TOKEN=abc", "TOKEN=§x"), refused);
}

}  // namespace
}  // namespace paddock::secrets
