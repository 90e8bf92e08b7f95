#include "profiles/mirrors.h"

#include <unistd.h>

#include "base/process.h"
#include "config/daemon_config.h"
#include "policy/profile.h"
#include "support/testing.h"

namespace paddock::policy {
namespace {

class Mirrors : public testing::Test {
 protected:
  Mirrors() {
    scratch_.write("home/project/file", "");
    install_npm("node", "https://default.example/");
  }

  // An installation whose npm only knows its default.
  void install_npm(const std::string& prefix, const std::string& registry) const {
    scratch_.write(prefix + "/bin/npm", "#!/bin/sh\necho " + registry, 0700);
    scratch_.write(prefix + "/bin/node", "", 0700);
  }

  void link(const std::string& target, const std::string& name) const {
    ASSERT_EQ(symlink(target.c_str(), scratch_.path(name).c_str()), 0);
  }

  static Profile profile_of(const Result<std::string>& layer) {
    EXPECT_EQ(why(layer), "ok");
    const auto profile = combine({{"layer", layer ? *layer : ""}});
    EXPECT_EQ(why(profile), "ok");
    return profile ? *profile : Profile();
  }

  static Strings reads_of(const Profile& profile) {
    Strings rules;
    for (const Rule& rule : profile.network.allow) {
      if (rule.methods != Strings{"POST"}) rules.push_back(rule.text());
    }
    return rules;
  }

  std::string registry() const {
    return profile_of(profiles::npm_layer(setup_)).env["npm_config_registry"];
  }

  Scratch scratch_;
  profiles::ClientSetup setup_{scratch_.path("home"),
                               scratch_.path("home/project"),
                               {{"PATH", scratch_.path("node/bin")}},
                               scratch_.path("apt")};
};

TEST_F(Mirrors, NpmsSourcesRankAsTheyDoForNpm) {
  scratch_.write("home/project/.npmrc", "registry=https://project.example");
  EXPECT_EQ(registry(), "https://default.example/");
  scratch_.write("node/etc/npmrc", "registry=https://global.example");
  EXPECT_EQ(registry(), "https://global.example/");
  scratch_.write("home/.npmrc", "; note\r\nregistry = \"https://${WHO}.example:8443/a/\"\r\n");
  setup_.environment["WHO"] = "user";
  EXPECT_EQ(registry(), "https://user.example:8443/a/");
  setup_.environment["NPM_CONFIG_REGISTRY"] = "http://variable.example";
  EXPECT_EQ(registry(), "http://variable.example/");
  // Under npx, that variable may have come from the project's file.
  setup_.environment["npm_config_local_prefix"] = setup_.project;
  EXPECT_EQ(registry(), "https://user.example:8443/a/");
}

TEST_F(Mirrors, AnNpmThatTheAgentCouldHaveWrittenIsNotRun) {
  install_npm("home/project", "https://planted.example/");
  install_npm("other", "https://other.example/");
  link("home/project/bin", "alias");
  link(scratch_.path("other/bin"), "home/project/way-out");
  const auto first_on_path = [&](const std::string& folder) {
    setup_.environment["PATH"] = folder + ":" + scratch_.path("node/bin");
    return registry();
  };
  EXPECT_EQ(first_on_path(scratch_.path("other/bin")), "https://other.example/");
  for (const char* folder : {"home/project/bin", "alias", "home/project/way-out"}) {
    EXPECT_EQ(first_on_path(scratch_.path(folder)), "https://default.example/") << folder;
  }
  setup_.environment["PATH"] = scratch_.path("alias");
  EXPECT_THAT(why(profiles::npm_layer(setup_)), HasSubstr("no npm outside the project"));
}

TEST_F(Mirrors, AnNpmrcThatLeadsIntoTheProjectIsNotRead) {
  scratch_.write("home/project/npmrc", "registry=https://a.example\n@x:registry=https://b.example");
  link("project/npmrc", "home/.npmrc");
  EXPECT_THAT(why(profiles::npm_layer(setup_)), HasSubstr(".npmrc is in the project"));
  setup_.environment["npm_config_registry"] = "https://variable.example";
  EXPECT_THAT(reads_of(profile_of(profiles::npm_layer(setup_))),
              ElementsAre("GET,HEAD variable.example"));
}

TEST_F(Mirrors, NpmTokensAreNamedAndNeverCopied) {
  scratch_.write("home/.npmrc",
                 "registry=https://me:hunter2@a.example/x/npm/\n"
                 "//a.example/x/:_authToken=hunter2-old\n"
                 "//a.example/x/:_authToken = 'hunter2=='\r\n"
                 "@b:registry=https://b.example\n"
                 "//b.example/:_authToken=${B_TOKEN}\n"
                 "//unused.example/:_authToken=hunter2\n");
  setup_.environment["B_TOKEN"] = "hunter2";
  const auto layer = profiles::npm_layer(setup_);
  Profile profile = profile_of(layer);
  EXPECT_THAT(*layer, AllOf(Not(HasSubstr("hunter2")), Not(HasSubstr("unused"))));
  ASSERT_EQ(profile.credentials.size(), 2U);
  EXPECT_EQ(profile.credentials["npm-1"].from.text(), "env:B_TOKEN");
  const Credential& literal = profile.credentials["npm-2"];
  EXPECT_THAT(literal.paths, ElementsAre("/x/**"));
  EXPECT_EQ(*output_of({"sh", "-c", literal.from.locator}, {}), "hunter2==\n");
}

TEST_F(Mirrors, AnAddressThatWouldWidenItsRuleIsAnError) {
  for (const std::string url :
       {"https://*.example", "https://*", "https://POST a.example", "a.example",
        "https://a.example/?hunter2", "https://${UNSET}/", "https://"}) {
    const std::string file = scratch_.write("home/.npmrc", "registry=" + url);
    EXPECT_THAT(why(profiles::npm_layer(setup_)),
                AllOf(HasSubstr("registry in " + file), Not(HasSubstr("hunter2"))))
        << url;
  }
}

TEST_F(Mirrors, AServiceFindsThemInItsOwnConfiguration) {
  ASSERT_EQ(setenv("npm_config_registry", "https://service.example", 1), 0);
  const auto config = config::parse_daemon_config(
      {"/daemon.toml", "daemon.launcher = '/socket'\nprofiles.web = 'npm'"});
  unsetenv("npm_config_registry");
  ASSERT_EQ(why(config), "ok");
  EXPECT_TRUE(contains(reads_of(*combine(config->profiles.at("web"))), "GET,HEAD service.example"));
}

TEST_F(Mirrors, AptsSourcesAreReadInBothFormats) {
  EXPECT_THAT(why(profiles::apt_layer(setup_)), HasSubstr("no http or https source"));
  const std::string key = scratch_.write("apt/keyrings/a.gpg", "");
  const std::string list =
      scratch_.write("apt/mirrors", "# best first\nhttps://e.example/d\tp:1\n");
  scratch_.write("apt/sources.list",
                 "# deb http://off.example/ x main\ndeb cdrom:[Disc 1]/ x main\n"
                 "deb [ arch=amd64 signed-by=" +
                     key + " ] http://me:hunter2@a.example:81/debian x main # hunter2\n");
  scratch_.write("apt/sources.list.d/b.sources",
                 "Types: deb\nURIs: https://b.example/one\n https://me:hunter2@c.example/\n"
                 "# hunter2\nSigned-By:\n KEY\n .\n MORE\n\n"
                 "Enabled: no\nURIs: https://off.example\n\nURIs: mirror+file:" +
                     list);
  scratch_.write("apt/sources.list.d/old.list.disabled", "deb http://off.example/ x main");
  const auto layer = profiles::apt_layer(setup_);
  Profile profile = profile_of(layer);
  EXPECT_THAT(reads_of(profile),
              ElementsAre("GET,HEAD a.example:81/debian/**", "GET,HEAD b.example/one/**",
                          "GET,HEAD c.example", "GET,HEAD e.example/d/**"));
  EXPECT_THAT(*layer, AllOf(Not(HasSubstr("hunter2")), Not(HasSubstr("off.example"))));
  EXPECT_THAT(profile.generation.files["/etc/apt/sources.list.d/paddock.sources"].text.value_or(""),
              HasSubstr("signed-by:\n KEY\n .\n MORE\n"));
  EXPECT_TRUE(contains(profile.files.read, key));
}

}  // namespace
}  // namespace paddock::policy
