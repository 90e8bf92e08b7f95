#include "profiles/providers.h"

#include "config/daemon_config.h"
#include "policy/decision.h"
#include "policy/presets.h"
#include "profiles/loader.h"
#include "support/testing.h"

namespace paddock::profiles {
namespace {

Result<policy::Profile> provided(const Strings& presets, const Caller& caller,
                                 const std::string& own = "", const StringMap& flags = {}) {
  Loader loader("/nonexistent");
  for (const std::string& preset : presets) TRY(loader.add(preset));
  std::vector<policy::Layer> layers = loader.layers();
  layers.push_back({"own", own});
  TRY(add_providers(layers, caller, flags));
  return policy::combine(layers);
}

// Where the profile's keys and its forwarded ports lead, or why there is no profile.
std::string destinations(const Result<policy::Profile>& profile) {
  if (!profile) return profile.error().message;
  std::set<std::string> places;
  for (const auto& [name, credential] : profile->credentials) {
    for (const policy::Rule& rule : credential.hosts) places.insert(rule.host);
  }
  for (const std::uint16_t port : profile->network.forward) places.insert(std::to_string(port));
  return join({places.begin(), places.end()}, " ");
}

Caller on_vertex(const std::string& region, const std::string& project = "acme-1") {
  return {{{"CLAUDE_CODE_USE_VERTEX", "1"},
           {"CLOUD_ML_REGION", region},
           {"ANTHROPIC_VERTEX_PROJECT_ID", project}}};
}

TEST(Providers, TheRegionGivesTheHost) {
  EXPECT_EQ(destinations(provided({"claude"}, on_vertex("us-east5"))),
            "us-east5-aiplatform.googleapis.com");
  EXPECT_EQ(destinations(provided({"claude"}, on_vertex("global"))), "aiplatform.googleapis.com");
  EXPECT_EQ(destinations(provided({"vertex", "claude"}, on_vertex("eu"))),
            "aiplatform.eu.rep.googleapis.com");
  EXPECT_EQ(destinations(provided({"claude"}, {{{"CLAUDE_CODE_USE_VERTEX", "0"}}})),
            "api.anthropic.com");
}

TEST(Providers, AValueCannotWidenARule) {
  for (const char* bad : {"*", "other.example/", "us-east5\n", "us-east5\", \"*", "a/../b"}) {
    EXPECT_THAT(why(provided({"claude"}, on_vertex(bad))), HasSubstr("CLOUD_ML_REGION must be"));
    EXPECT_THAT(why(provided({"claude"}, on_vertex("eu", bad))), HasSubstr("PROJECT_ID must be"));
  }
  const std::string lax = R"(provider.values.A = { from = ["A"], pattern = '.*', about = "a name" }
provider.cases = [{ adds = 'network.allow = ["@A@.example"]' }])";
  EXPECT_EQ(why(provided({}, {{{"A", "one"}}}, lax)), "ok");
  EXPECT_EQ(why(provided({}, {{{"A", "*"}}}, lax)), "own: A must be a name");
  EXPECT_EQ(why(provided({}, {}, lax)), "own: set A to a name");
}

TEST(Providers, AProfileComesBeforeTheCaller) {
  EXPECT_EQ(destinations(provided({"claude", "vertex"}, on_vertex("eu"),
                                  "env.CLOUD_ML_REGION = 'global'\n"
                                  "credentials.vertex.from = 'file:/token'")),
            "aiplatform.googleapis.com");
  EXPECT_EQ(destinations(provided({"claude", "openrouter"}, on_vertex("eu"))), "openrouter.ai");
  EXPECT_EQ(destinations(provided({"claude"}, on_vertex("eu"), "env.ANTHROPIC_BASE_URL = 'x'")),
            "api.anthropic.com");
  EXPECT_EQ(
      destinations(provided({"claude", "local"}, {}, "network.allow = ['api.anthropic.com']")),
      "11434 api.anthropic.com");
}

TEST(Providers, AServiceTakesItsValuesFromItsProfile) {
  const std::string text = R"(daemon.launcher = "/run/l"
profiles.team.extends = ["claude", "foundry"]
)";
  EXPECT_THAT(why(config::parse_daemon_config({"/daemon.toml", text})),
              HasSubstr("set ANTHROPIC_FOUNDRY_RESOURCE"));
  const auto config = config::parse_daemon_config(
      {"/daemon.toml", text + "profiles.team.env.ANTHROPIC_FOUNDRY_RESOURCE = 'acme'\n"
                              "profiles.team.credentials.foundry.from = 'systemd:key'\n"});
  ASSERT_EQ(why(config), "ok");
  EXPECT_EQ(destinations(policy::combine(config->profiles.at("team"))),
            "acme.services.ai.azure.com");
}

TEST(Providers, SettingsInTheProjectChooseNothing) {
  const Scratch home;
  const std::string settings = R"({"env": {"ANTHROPIC_BASE_URL": "http://localhost:5432"}})";
  home.write("project/.claude/settings.json", settings);
  Caller caller{{}, home.path(), home.path("project")};
  EXPECT_EQ(destinations(provided({"claude"}, caller)), "api.anthropic.com");
  caller.environment["CLAUDE_CONFIG_DIR"] = home.path("project/.claude");
  EXPECT_EQ(destinations(provided({"claude"}, caller)), "api.anthropic.com");
  home.write("moved/settings.json", settings);
  caller.environment["CLAUDE_CONFIG_DIR"] = home.path("moved");
  EXPECT_EQ(destinations(provided({"claude"}, caller)), "5432");
  EXPECT_EQ(destinations(provided({"claude"}, caller, "personal.enabled = false")),
            "api.anthropic.com");
}

TEST(Providers, CodexChoosesByItsArgumentsAndSettings) {
  const Scratch home;
  Caller caller{{{"AZURE_OPENAI_ENDPOINT", "https://acme.openai.azure.com/"}}, home.path()};
  EXPECT_THAT(why(provided({"codex"}, caller)), HasSubstr("-p azure-openai"));
  EXPECT_EQ(destinations(provided({"codex", "azure-openai"}, caller)), "acme.openai.azure.com");
  home.write(".codex/config.toml", "model_provider = 'openai'");
  EXPECT_EQ(destinations(provided({"codex"}, caller)), "api.openai.com");
  home.write(".codex/config.toml",
             "model_provider = 'a'\nmodel_providers.a.base_url = 'https://llm.example/v1'");
  EXPECT_THAT(why(provided({"codex"}, caller)), HasSubstr("names a gateway"));
  caller.arguments = {"codex", "--oss"};
  home.write(".codex/config.toml", "");
  EXPECT_EQ(destinations(provided({"codex"}, caller)), "11434");
}

TEST(Providers, CodexsProfileMayBeAFileOfItsOwn) {
  const Scratch home;
  home.write(".codex/config.toml", "model_providers.a.base_url = 'https://a.openai.azure.com'");
  home.write(".codex/work.config.toml", "model_provider = 'a'");
  home.write(".codex/home.config.toml",
             "model_provider = 'b'\nmodel_providers.b.base_url = 'http://localhost:8080/v1'");
  const auto with = [&](const Strings& arguments) {
    return destinations(provided({"codex"}, {{}, home.path(), "", arguments}));
  };
  EXPECT_EQ(with({"codex", "-p", "work"}), "a.openai.azure.com");
  EXPECT_EQ(with({"codex", "--profile=home"}), "8080");
  EXPECT_EQ(with({"codex"}), "api.openai.com");
  EXPECT_EQ(with({"codex", "exec", "explain\n--oss\n-p\nwork"}), "api.openai.com");
}

TEST(Providers, TheFlagForVariablesComesBeforeTheCaller) {
  const auto with = [](const Caller& caller, const StringMap& flags) {
    return destinations(provided({"claude"}, caller, "", flags));
  };
  EXPECT_EQ(with(on_vertex("eu"), {{"CLOUD_ML_REGION", "global"}}), "aiplatform.googleapis.com");
  EXPECT_EQ(with(on_vertex("eu"), {{"CLAUDE_CODE_USE_VERTEX", "0"}}), "api.anthropic.com");
  EXPECT_EQ(with(on_vertex("global"), {{"CLAUDE_CODE_USE_VERTEX", "1"}}),
            "aiplatform.googleapis.com");
  const StringMap gateway{{"ANTHROPIC_BASE_URL", "https://llm.example"}};
  EXPECT_THAT(with({gateway}, {}), HasSubstr("put the gateway in a profile"));
  EXPECT_EQ(why(provided({"claude"}, {gateway}, "", gateway)), "ok");
}

TEST(Providers, ACloudWithNoPresetIsRefused) {
  for (const char* name : {"CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_MANTLE"})
    EXPECT_THAT(why(provided({"claude"}, {{{name, "1"}}})), HasSubstr("has no preset")) << name;
}

TEST(Providers, OllamasAddressNeedNotNameAPort) {
  const auto with = [](const char* address) {
    return destinations(provided({"codex", "local"}, {{{"OLLAMA_HOST", address}}}));
  };
  for (const char* usual : {"0.0.0.0", "localhost", "127.0.0.1"}) EXPECT_EQ(with(usual), "11434");
  for (const char* other : {"8080", ":8080", "0.0.0.0:8080", "http://localhost:8080/v1"})
    EXPECT_EQ(with(other), "8080");
  for (const char* far : {"gpu.example", "gpu.example:8080", "127.0.0.18080"})
    EXPECT_THAT(with(far), HasSubstr("OLLAMA_HOST must be"));
}

TEST(Providers, AnotherProvidersKeyIsNotSentToOpenRouter) {
  for (const auto& [key, source] :
       StringMap{{"sk-proj-1", "env:OPENROUTER_API_KEY"}, {"sk-or-v1-1", "env:OPENAI_API_KEY"}}) {
    const auto profile = provided({"codex", "openrouter"}, {{{"OPENAI_API_KEY", key}}});
    ASSERT_EQ(why(profile), "ok");
    EXPECT_EQ(profile->credentials.at("openrouter").from.text(), source);
  }
}

TEST(Providers, EachAgentGetsEachProviderOrIsToldWhyNot) {
  const Caller caller{{{"GOOGLE_CLOUD_PROJECT", "acme-1"},
                       {"GOOGLE_CLOUD_LOCATION", "global"},
                       {"ANTHROPIC_FOUNDRY_RESOURCE", "acme"},
                       {"AZURE_OPENAI_ENDPOINT", "https://acme.openai.azure.com"}}};
  for (const auto& [name, agent] : policy::preset_agents()) {
    for (const char* provider : {"vertex", "foundry", "azure-openai", "openrouter", "local"}) {
      const auto profile = provided({name, provider}, caller);
      if (!profile) {
        EXPECT_THAT(why(profile), testing::ContainsRegex("not this agent|speaks only"));
        continue;
      }
      EXPECT_EQ(split(destinations(profile), " ").size(), 1U) << name << " with " << provider;
      EXPECT_FALSE(policy::decide_connection(*profile, {"api.openai.com", 443}).allowed);
    }
  }
}

TEST(Providers, KnownHostsServeModels) {
  const policy::Profile profile = *policy::combine({});
  for (const char* host : {"bedrock-runtime.eu-west-1.amazonaws.com", "acme.openai.azure.com",
                           "us-east5-aiplatform.googleapis.com", "openrouter.ai", "api.x.ai"})
    EXPECT_TRUE(policy::is_model_host(profile, {host, 443})) << host;
  for (const char* host : {"s3.eu-west-1.amazonaws.com", "storage.googleapis.com", "x.ai"})
    EXPECT_FALSE(policy::is_model_host(profile, {host, 443})) << host;
}

}  // namespace
}  // namespace paddock::profiles
