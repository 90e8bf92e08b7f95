#include "policy/agent.h"

#include "config/daemon_config.h"
#include "policy/presets.h"
#include "profiles/flatten.h"
#include "profiles/loader.h"
#include "support/testing.h"

namespace paddock::policy {
namespace {

std::string fault_in(const std::string& text) {
  return why(combine({{"p", text}}));
}

std::string fault_in_generating(const std::string& path) {
  return fault_in(fmt::format("files.generate.{}.text = 'x'", to_quoted(path)));
}

Result<config::DaemonConfig> team_with(const std::string& more) {
  return config::parse_daemon_config({"/daemon.toml", R"(daemon.launcher = "/run/l"
callers.team = { user = "7", profiles = ["mine", "wider", "other"] }
profiles.mine.agent = { run = ["mine", "-m", "@MODEL@", "go"] }
profiles.wider.extends = ["mine"]
profiles.other.agent = { run = ["other"] }
[agent]
caller = "team"
)" + more});
}

// The command, and the one that carries on.
std::string loop_with(const std::string& more) {
  const auto config = team_with(more);
  if (!config) return config.error().message;
  const config::AgentLoop& loop = config->triggers.agent;
  return join(loop.command, " ") + "; " + join(loop.resume, " ");
}

TEST(AgentPresets, EachIsValidAndPickedByItsCommands) {
  for (const auto& [name, text] : presets()) {
    const auto profile = combine({{name, text}});
    ASSERT_EQ(why(profile), "ok");
    for (const std::string& command : profile->agent.commands)
      EXPECT_EQ(preset_for("/usr/bin/" + command), name);
  }
  EXPECT_EQ(preset_for("claude"), "claude");
  for (const char* other : {"npm", "true", "exec", "pip", ""})
    EXPECT_EQ(preset_for(other), std::nullopt);
}

TEST(AgentPresets, TheCommonLayerAllowsNothingAndHasNoName) {
  Profile profile = *combine({});
  for (const auto& [path, file] : profile.generation.files)
    EXPECT_TRUE(!file.text || file.when == "services") << path;
  profile.agent = {};
  profile.generation = {};
  profile.llm.known_hosts = {};
  profile.personal.variables = {};
  EXPECT_TRUE(profile == Profile());
  EXPECT_THAT(why(profiles::Loader("/nonexistent").add("_common")), HasSubstr("no preset or file"));
}

TEST(AgentTable, AMistakeIsNamed) {
  EXPECT_EQ(
      fault_in("agent = { commands = ['a'], run = ['a', '-m', '@MODEL@'], skills = ['~/s'] }"),
      "ok");
  EXPECT_THAT(fault_in("agent.commands = ['/bin/a']"), HasSubstr("without its folder"));
  for (const char* run : {"['@MODEL@']", "['a', '@MODEL@']", "['a', '-v', '-m=@MODEL@']"})
    EXPECT_THAT(fault_in(fmt::format("agent.run = {}", run)), HasSubstr("after its option"));
  for (const char* path : {"/etc/skills", "~/../skills", "~"}) {
    EXPECT_THAT(fault_in(fmt::format("agent.skills = ['{}']", path)), HasSubstr("home folder"));
    EXPECT_THAT(fault_in(fmt::format("agent.transcripts = ['{}']", path)),
                HasSubstr("home folder"));
    EXPECT_THAT(fault_in(fmt::format("agent.sessions.'{}' = {{}}", path)),
                HasSubstr("home folder"));
  }
  EXPECT_EQ(fault_in("agent.sessions.'~/s' = { dashes = '/', prefix = '-' }"), "ok");
  EXPECT_THAT(fault_in("agent.sessions.'~/s'.dashes = '['"), HasSubstr("not an RE2 pattern"));
  EXPECT_THAT(fault_in("agent.sessions.'~/s'.dashes = ':'"), HasSubstr("must match '/'"));
  EXPECT_THAT(fault_in("agent.sessions.'~/s'.prefix = '../'"), HasSubstr("use letters"));
  EXPECT_THAT(fault_in("agent.subagents.x-a = 'b: c'"), HasSubstr("two headers"));
  EXPECT_THAT(fault_in("agent.base_urls.A = 'a.example/v1'"), HasSubstr("name a host"));
}

TEST(AgentTable, DoesNotMakeAProfileADaemonsConfiguration) {
  EXPECT_FALSE(config::is_daemon_config({"p", "[agent]\nrun = ['a']\nresume = ['a', '-c']"}));
  EXPECT_TRUE(config::is_daemon_config({"p", "[agent]\ncaller = 'team'"}));
}

TEST(AgentTable, NamesTheFolderOfAWorkingFoldersSessions) {
  EXPECT_EQ(SessionNaming().stem_for("/home/zoë/my_app.2"), "-home-zo--my-app-2");
  EXPECT_EQ((SessionNaming{"[/:]", "-", "--"}.stem_for("/a_b/c:d")), "--a_b-c-d");
}

TEST(AgentLoop, ComesFromThePreset) {
  EXPECT_EQ(loop_with(""), "opencode run --auto; opencode run --auto --continue");
  EXPECT_EQ(loop_with("preset = 'Gemini'"), "gemini --yolo; gemini --yolo --resume latest");
  EXPECT_EQ(loop_with("preset = 'codex'\nmodel = 'm'"),
            "codex exec --skip-git-repo-check --model m -; "
            "codex exec resume --skip-git-repo-check --last --all --model m -");
  EXPECT_EQ(loop_with("preset = 'claude'\nresume = ['again']"),
            "claude -p --dangerously-skip-permissions --mcp-config /run/paddock/mcp.json; again");
  EXPECT_EQ(loop_with("command = ['own']\nmodel = 'm'"), "own; own");
  EXPECT_THAT(loop_with("preset = 'npm'"),
              AllOf(HasSubstr("daemon.toml:8: agent.preset"), HasSubstr(R"("pi", "qwen")")));
}

TEST(AgentLoop, MayComeFromAProfileThatTheOthersExtend) {
  const std::string schedule = "\n[schedules.s]\nprompt = 'p'\nevery = '1h'\nprofile = ";
  EXPECT_EQ(loop_with("preset = 'mine'\nmodel = 'm'" + schedule + "'wider'"),
            "mine -m m go; mine -m m go");
  EXPECT_THAT(loop_with("preset = 'mine'" + schedule + "'other'"), HasSubstr("must extend"));
  EXPECT_EQ(loop_with("preset = 'other'"), "other; other");
  EXPECT_THAT(loop_with("preset = 'other'\nmodel = 'm'"), HasSubstr("has no @MODEL@"));
}

TEST(GeneratedFiles, StayInTheSandboxsOwnPlaces) {
  for (const char* path : {"~/.a/b", "/etc/a.conf", "/etc/hosts.allow", "/etc/ssh/ssh_config",
                           "/run/paddock/a", "/run/paddock/bin/a"})
    EXPECT_EQ(fault_in_generating(path), "ok");
  for (const char* path :
       {"a", "./a", "/workspace/a", "/usr/bin/a", "/proc/1/a", "/run/a", "/etc", "/etc/", "~", "~/",
        "~a/b", "~/../a", "/etc/../a", "/etc//passwd", "/etc/./passwd", "/etc/a/", "/etc/a\nb"})
    EXPECT_THAT(fault_in_generating(path), HasSubstr("by its plain path")) << path;
  for (const char* path : {"/etc/passwd", "/etc/resolv.conf", "/etc/hosts/a", "/etc/ssh",
                           "/etc/ssl/certs/ca-certificates.crt", "/run/paddock/empty",
                           "/run/paddock/stand-in-0", "/run/paddock/ssh/agent"})
    EXPECT_THAT(fault_in_generating(path), HasSubstr("Paddock's own")) << path;
  for (const char* path : {"/etc/gitconfig/a", "/run/paddock/bin"})
    EXPECT_THAT(fault_in_generating(path), HasSubstr("cannot be a folder")) << path;
}

TEST(GeneratedFiles, AMistakeIsNamed) {
  EXPECT_THAT(fault_in("files.generate.'~/a' = 'x'"), HasSubstr(R"(write "~/a".text)"));
  EXPECT_THAT(fault_in("files.generate.'~/a'.when = 'services'"), HasSubstr("text: is missing"));
  EXPECT_EQ(fault_in("files.blanks.A = { value_of = 'B', last = 2 }"), "ok");
  EXPECT_THAT(fault_in("files.blanks.A.otherwise = 'x'"), HasSubstr("either value_of or name_of"));
  EXPECT_THAT(fault_in("files.blanks.FOLDER.value_of = 'B'"), HasSubstr("itself"));
  std::string many;
  for (int i = 0; i < 50; ++i) many += fmt::format("files.generate.'~/a{}'.text = ''\n", i);
  EXPECT_EQ(fault_in(many), "ok");
  EXPECT_THAT(fault_in(many + replace_all(many, "~/a", "~/b")), HasSubstr("at most 100"));
}

TEST(GeneratedFiles, TheLaterTextWinsByEitherNameAlsoWhenFlattened) {
  const Layer by_name{"a", "env.PADDOCK_NPMRC = 'name'\nagent.run = ['a']"};
  const Layer by_path{"b", "files.generate.'/run/paddock/npmrc'.text = 'path'\nagent.run = ['b']"};
  const auto outcome = [](const std::vector<Layer>& layers) {
    const Profile profile = *combine(layers);
    EXPECT_TRUE(*combine({{"flat", *profiles::flatten(layers, "")}}) == profile);
    EXPECT_THAT(profile.env, IsEmpty());
    return profile.generation.files.at("/run/paddock/npmrc").text.value_or("") + " " +
           join(profile.agent.run, " ");
  };
  EXPECT_EQ(outcome({by_name, by_path}), "path b");
  EXPECT_EQ(outcome({by_path, by_name}), "name a");
}

}  // namespace
}  // namespace paddock::policy
