#include "base/text.h"
#include "profiles/loader.h"
#include "support/testing.h"

namespace paddock::policy {
namespace {

constexpr std::string_view clean_profile = R"(version = 1
[limits]
memory = "4GiB"
cpus = 2
time = "2h"
[network]
allow = ["a.example"]
[credentials.c]
from = "env:C"
hosts = ["a.example"]
[[tools]]
name = "Bash"
action = "ask"
)";

Result<Profile> parse(std::string_view text) {
  return combine({{"p.toml", std::string(text)}});
}

std::string as_utf16(std::string_view ascii) {
  std::string wide = "\xFF\xFE";
  for (const char c : ascii) wide.append({c, '\0'});
  return wide;
}

TEST(Profile, ReadsTheSameHoweverItWasSavedOrTyped) {
  const Profile expected = *parse(clean_profile);
  EXPECT_EQ(expected.limits.memory, std::int64_t{4} << 30);
  EXPECT_EQ(expected.credentials.at("c").env, "C");
  for (const std::string& variant :
       {replace_all(clean_profile, "\n", "\r\n"), replace_all(clean_profile, "\n", "\r"),
        "\xEF\xBB\xBF" + std::string(clean_profile),
        as_utf16(replace_all(clean_profile, "\n", "\r\n")),
        replace_all(clean_profile, "a.example", "A.EXAMPLE"),
        replace_all(clean_profile, "a.example", "https://a.example/"),
        replace_all(clean_profile, "4GiB", "4G"), replace_all(clean_profile, "4GiB", "4 GiB"),
        replace_all(clean_profile, "4GiB", "4gb"), replace_all(clean_profile, "ask", "Ask"),
        replace_all(clean_profile, "cpus = 2", "cpus = 2.0")}) {
    const auto profile = parse(variant);
    ASSERT_EQ(why(profile), "ok") << variant;
    EXPECT_TRUE(*profile == expected) << variant;
  }
}

TEST(Profile, EachMistakeIsNamedWithItsLineAndAFix) {
  const std::vector<std::array<std::string, 3>> mistakes{
      {"[network]", "[netwrok]", "p.toml:6: unknown key \"netwrok\"; did you mean \"network\"?"},
      {"cpus = 2", "allow = []",
       "p.toml:4: unknown key \"allow\" in [limits]; it belongs in [network]"},
      {"[limits]\ntimeout = '1h'\n[approvals]\n",
       "p.toml:2: unknown key \"timeout\" in [limits]; did you mean \"time\"? If not, it belongs "
       "in "
       "[approvals]"},
      {"cpus = 2", "extends = []", "p.toml:4: unknown key \"extends\" in [limits]; move it above"},
      {"\"4GiB\"", "4", "p.toml:3: limits.memory: needs a unit and quotes"},
      {"\"4GiB\"", "4GiB", "put text in quotes"},
      {"\"4GiB\"", "“4GiB”", "use straight quotes"},
      {"4GiB", "lots", "p.toml:3: limits.memory: \"lots\" is not a size"},
      {"cpus = 2", "cpus = -1", "p.toml:4: limits.cpus: write a number above zero"},
      {"cpus = 2", "time = \"1h\"", "write each key and each [table] once"},
      {"allow = [\"a.example\"]", "allow = \"a.example\"",
       "p.toml:7: network.allow: must be a list; write allow = [\"a.example\"]"},
      {"allow = [\"a.example\"]", "allow = [\n\"a\",\n\"b:c\"]",
       "p.toml:9: network.allow: \"c\" is not a port"},
      {"hosts = [\"a.example\"]", "", "p.toml:8: credentials.c.hosts: must name where"},
      {"hosts = [\"a.example\"]", "hosts = [\"*\"]", "p.toml:10: credentials.c.hosts: name a host"},
      {"[[tools]]", "[tools]", "p.toml:11: tools: start each entry with [[tools]]"},
      {"\"ask\"", "\"maybe\"", R"(p.toml:13: tools.action: write "allow" or "ask" or "deny")"},
      {"version = 1", "version = 2", "p.toml:1: version: this release reads version 1"},
      {"Bash", "B\xe4sh", "save the file as UTF-8"}};
  for (const auto& [right, wrong, message] : mistakes) {
    EXPECT_THAT(why(parse(replace_all(clean_profile, right, wrong))), HasSubstr(message));
  }
}

TEST(Profile, APastedSecretIsNotRepeated) {
  EXPECT_THAT(why(parse(replace_all(clean_profile, "env:C", "ghp_pasted"))),
              AllOf(HasSubstr("never the secret"), Not(HasSubstr("ghp_pasted"))));
}

TEST(Profile, LayersCombine) {
  const Profile profile = *combine({{"a", std::string(clean_profile)}, {"b", R"(
    limits.cpus = 4
    network.allow = ["b.example"]
    credentials.c.from = "env:OTHER"
    tools = [{name = "Read", action = "deny"}])"}});
  EXPECT_EQ(profile.limits.cpus, 4);
  EXPECT_EQ(profile.limits.time, 2h);
  EXPECT_EQ(profile.network.allow.size(), 2);
  EXPECT_EQ(profile.credentials.at("c").from.locator, "OTHER");
  EXPECT_EQ(profile.credentials.at("c").hosts.size(), 1);
  EXPECT_EQ(profile.tools.front().name, "Read");
}

TEST(Profile, ARuleOnTheCommandLineStaysOneRule) {
  EXPECT_EQ(combine({*allow_layer({"GET a.example/\"x\\"})})->network.allow.at(0).path, "/\"x\\");
  EXPECT_FALSE(allow_layer({"a.example/','evil.example"}));
}

TEST(Loader, FollowsExtendsOnceEachAndInOrder) {
  const Scratch scratch;
  scratch.write("shared/base.toml", R"(extends = ["Claude"])");
  scratch.write("mid.toml", R"(extends = ["~/shared/base.toml"])");
  profiles::Loader loader(scratch.path());
  ASSERT_EQ(
      why(loader.add(scratch.write("top.toml", R"(extends = ["mid.toml", "shared/base.toml"])"))),
      "ok");
  Strings names;
  for (const Layer& layer : loader.layers()) names.push_back(name_of(layer.name));
  EXPECT_THAT(names, ElementsAre("preset claude", "base.toml", "mid.toml", "top.toml"));
  EXPECT_EQ(why(combine(loader.layers())), "ok");
}

TEST(Loader, ExplainsACycleAMissingFileAndAnUnknownPreset) {
  const Scratch scratch;
  const auto load = [&](std::string_view text) {
    return why(profiles::Loader("/").add(scratch.write("p.toml", text)));
  };
  EXPECT_THAT(load("\nextends = ['p.toml']"),
              AllOf(HasSubstr("p.toml:2: "), HasSubstr("extends itself")));
  EXPECT_THAT(load("extends = ['gone.toml']"),
              AllOf(HasSubstr("p.toml:1: "), HasSubstr("No such file")));
  EXPECT_THAT(load("extends = ['cluade']"), HasSubstr("did you mean \"claude\"?"));
  EXPECT_THAT(load(std::string(profiles::max_profile_bytes + 1, '#')), HasSubstr("larger than"));
}

}  // namespace
}  // namespace paddock::policy
