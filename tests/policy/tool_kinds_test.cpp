#include "approvals/approved_calls.h"
#include "policy/profile.h"
#include "support/testing.h"

namespace paddock::policy {
namespace {

ToolDecision judged(const std::string& entries, const ToolCall& call) {
  const Profile profile = *combine({{"p", "tools = [" + entries + "]"}});
  return decide_tool(profile.tools, with_shipped_tools(profile.agent.tools), call);
}

ToolCall script(const std::string& text) {
  return {"exec", text, true};
}

// Each agent's ways to run a command.
std::vector<ToolCall> calls_that_run(const std::string& command) {
  const auto with = [&](const char* form) { return replace_all(form, "@", to_quoted(command)); };
  return {{"Bash", with(R"({"command":@,"description":"git status"})")},
          {"Monitor", with(R"({"command":@})")},
          {"run_shell_command", with(R"({"command":@})")},
          {"exec_command", with(R"({"cmd":@})")},
          {"write_stdin", with(R"({"chars":@})")},
          {"shell", with(R"({"commands":["git status",@]})")},
          {"local_shell", with(R"({"command":[@]})")},
          {"tool_call", with(R"({"name":"monitor","arguments":{"command":@}})")},
          {.name = "exec", .arguments = with(R"({"command":@})"), .source = "api"},
          {"codemode", to_text(JsonObject{{"code", with("await tools.bash({command: @})")}})},
          script(with("text(await tools.exec_command({cmd: @, workdir: f(a, {b}), tty: true,}))")),
          script(with("const cmd = @;\nawait tools.exec_command({cmd})")),
          script(with("text(`${await tools.exec_command({'cmd': @})} tools`) // tools[x]")),
          script(with("tools.exec_command({cmd: `git status`}); tools.write_stdin({chars: @})"))};
}

TEST(ToolKinds, OneRuleCoversEveryShell) {
  for (const char* who :
       {R"(kind = "shell")", R"(name = "Bash")", R"(name = "Bash", argument = "command")"}) {
    const std::string rule = fmt::format(R"({{{}, match = '^git push', action = "deny"}})", who);
    for (const ToolCall& call : calls_that_run("git push"))
      EXPECT_EQ(judged(rule, call).action, "deny") << who << call.name << call.arguments;
    for (const ToolCall& call : calls_that_run("git pull"))
      EXPECT_EQ(judged(rule, call).action, "allow") << who << call.name << call.arguments;
  }
}

TEST(ToolKinds, AnExceptionMustHoldForEveryCommand) {
  const std::string rules =
      R"({kind = "shell", match = '^git status$', action = "allow"}, {name = "*", action = "ask"})";
  for (const ToolCall& call : calls_that_run("git status"))
    EXPECT_EQ(judged(rules, call).action, "allow") << call.name << call.arguments;
  for (const ToolCall& call : calls_that_run("rm x"))
    EXPECT_EQ(judged(rules, call).action, "ask") << call.name << call.arguments;
}

TEST(ToolKinds, WhatAScriptDoesNotSpellOutIsDeniedAndNeverAllowed) {
  const std::string denies = R"({kind = "shell", match = 'push', action = "deny"})";
  const std::string allows =
      R"({kind = "shell", match = '^ls', action = "allow"}, {name = "*", action = "ask"})";
  for (const char* text :
       {"tools.exec_command({cmd: 'ls' + x})", "tools.exec_command({cmd: `ls ${x}`})",
        "tools.exec_command({cmd: 'ls', ...more})", "tools.exec_command({cmd: 'ls', cmd})",
        "tools.exec_command({cmd: 'ls', [key]: x})", "tools.exec_command({cmd: 'ls'} && x)",
        "list.map(tools.exec_command)", "tools[name]({cmd: 'ls'})", "const {a} = {...tools}",
        "globalThis.tools.x()", "eval(code)", R"(t\u006fols.exec_command({cmd: 'ls'}))",
        "const cmd = 'ls'; list.map(cmd => tools.exec_command({cmd}))",
        "if (a) /'/; tools.exec_command({cmd: x}) //'", "tools.exec_command({cmd: 'ls", "a /* b"}) {
    EXPECT_EQ(judged(denies, script(text)).action, "deny") << text;
    EXPECT_TRUE(judged(denies, script(text)).in_doubt) << text;
    EXPECT_EQ(judged(allows, script(text)).action, "ask") << text;
  }
  EXPECT_EQ(judged(denies, script(R"(tools.exec_command({cmd: 'p\x75\u0073\h'}))")).action, "deny");
  for (const char* text :
       {"text('tools.exec_command({cmd: x})')", "text(a.split(/['\"/]/).length / 2)",
        "tools.write_stdin({session_id: r.id, chars: ''})", "text(ALL_TOOLS, reply.tools)"}) {
    EXPECT_EQ(judged(denies, script(text)).action, "allow") << text;
  }
}

TEST(ToolKinds, CallsPastTheLimitAreInDoubt) {
  const std::string rule = R"({kind = "shell", match = 'push', action = "deny"})";
  std::string text;
  for (int i = 0; i < 100; ++i) text += "tools.exec_command({cmd: 'ls'});";
  EXPECT_EQ(judged(rule, script(text)).action, "allow");
  EXPECT_EQ(judged(rule, script(text + "tools.exec_command({cmd: 'ls'})")).action, "deny");
}

std::vector<ToolCall> calls_that_edit(const std::string& path) {
  const auto with = [&](const char* form) { return replace_all(form, "@", path); };
  const std::string patch =
      with("*** Begin Patch\n*** Update File: src/a\n*** Move to: @\n+.env\n*** End Patch");
  return {{"Edit", with(R"({"file_path":"@","new_string":".env"})")},
          {"write", with(R"({"filePath":"@"})")},
          {"NotebookEdit", with(R"({"notebook_path":"@"})")},
          {"replace", with(R"({"file_path":"@"})")},
          {"str_replace_based_edit_tool", with(R"({"command":"create","path":"@"})")},
          {"apply_patch", with(R"({"type":"update_file","path":"@"})")},
          {"apply_patch", patch, true},
          {"apply_patch", to_text(JsonObject{{"patchText", patch}})},
          script("const patch = " + to_quoted(patch) + "; await tools.apply_patch(patch)"),
          {"exec_command", to_text(JsonObject{{"cmd", "cd . && apply_patch <<E\n" + patch}})}};
}

TEST(ToolKinds, OneRuleCoversEveryEditByItsPath) {
  const std::string rules = R"({kind = "edit", match = '^src/', action = "allow"},)"
                            R"({kind = "edit", match = '^\.env$', action = "deny"})";
  for (const ToolCall& call : calls_that_edit("src/../.env"))
    EXPECT_EQ(judged(rules, call).action, "deny") << call.name << call.arguments;
  for (const ToolCall& call : calls_that_edit("b"))
    EXPECT_EQ(judged(rules, call).action, "allow") << call.name << call.arguments;
  const ToolCall view{"str_replace_based_edit_tool", R"({"command":"view","path":".env"})"};
  EXPECT_EQ(judged(rules, view).action, "allow");
  EXPECT_EQ(judged(R"({kind = "read", action = "deny"})", view).action, "deny");
}

TEST(ToolKinds, ANameReachesNoFurtherThanItSeemsTo) {
  const ToolCall monitor{"Monitor", R"({"command":"ls"})"};
  const auto action = [&](const char* rules) { return judged(rules, monitor).action; };
  EXPECT_EQ(action(R"({name = "Bash", action = "deny"})"), "deny");
  EXPECT_EQ(action(R"({name = "Bash", action = "allow"}, {name = "*", action = "ask"})"), "ask");
  EXPECT_EQ(action(R"({name = "Bash", action = "ask"}, {name = "*", action = "deny"})"), "deny");
  EXPECT_EQ(action(R"({name = "Monitor", action = "allow"}, {name = "Bash", action = "deny"})"),
            "allow");
  const std::string no_bash = R"({name = "Bash", action = "deny"})";
  EXPECT_EQ(judged(no_bash, {"Monitor", R"({"ws":{"url":"wss://a"}})"}).action, "allow");
  EXPECT_EQ(
      judged(no_bash, {.name = "monitor", .arguments = monitor.arguments, .server = "s"}).action,
      "allow");
  EXPECT_EQ(judged(R"({name = "Monitor", action = "deny"})", {"Bash", monitor.arguments}).action,
            "allow");
  const std::string no_patch = R"({name = "apply_patch", action = "deny"})";
  EXPECT_EQ(judged(no_patch, script("tools.apply_patch(p)")).action, "deny");
  EXPECT_EQ(judged(no_patch, {"Bash", R"({"command":"apply_patch <p"})"}).action, "deny");
  EXPECT_EQ(judged(no_patch, {"Bash", R"({"command":"grep -r apply_patch ."})"}).action, "allow");
}

TEST(ToolKinds, TheToolsOfOneKindShareOneCount) {
  for (const char* rule :
       {R"({kind = "shell", rate = "1/s"})", R"({name = "Bash", rate = "1/s"})"}) {
    std::set<std::string> counts;
    for (const ToolCall& call : calls_that_run("ls")) {
      const ToolDecision decision = judged(rule, call);
      ASSERT_EQ(decision.limits.size(), 1U) << call.arguments;
      counts.insert(decision.limits.front().tool);
    }
    EXPECT_EQ(counts.size(), 1U);
  }
}

TEST(ToolKinds, AProfileCanDescribeAnotherAgentsTool) {
  const Profile profile = *combine({{"p", R"(agent.tools.Run.shell = "job.line"
    tools = [{kind = "shell", match = "^rm", action = "deny"}])"}});
  const KnownTools known = with_shipped_tools(profile.agent.tools);
  EXPECT_EQ(decide_tool(profile.tools, known, {"run", R"({"job":{"line":"rm"}})"}).action, "deny");
  EXPECT_EQ(decide_tool(profile.tools, known, {"run", R"({"job":{"line":"ls"}})"}).action, "allow");
  EXPECT_THAT(why(combine({{"p", R"(tools = [{kind = "shell", name = "a", action = "ask"}])"}})),
              HasSubstr("does not go with a kind"));
}

TEST(ApprovedCalls, AYesCoversTheSameCallToItsServerOnce) {
  const approvals::ApprovedCalls::Clock::time_point now;
  const ToolDecision asked = judged(R"({name = "*ping_it", action = "ask"})",
                                    script("tools.mcp__db__ping_it({a: 1, b: 'x'})"));
  approvals::ApprovedCalls approved;
  const auto take = [&](const char* name, const char* arguments, const char* server,
                        Duration later = {}) {
    return approved.take({.name = name, .arguments = arguments, .server = server}, true,
                         now + later);
  };
  const char* same = R"({"b":"x","a":1})";
  approved.add(asked.shown, "yes", now);
  EXPECT_EQ(take("ping-it", R"({"b":"x","a":2})", "mcp.db.example"), std::nullopt);
  EXPECT_EQ(take("drop", same, "mcp.db.example"), std::nullopt);
  EXPECT_EQ(take("ping-it", same, "other.example"), std::nullopt);
  EXPECT_EQ(take("ping-it", same, "mcp.db.example"), "yes");
  EXPECT_EQ(take("ping-it", same, "mcp.db.example"), std::nullopt);
  approved.add(asked.shown, "yes", now);
  EXPECT_EQ(take("ping-it", same, "mcp.db.example", 11min), std::nullopt);
}

}  // namespace
}  // namespace paddock::policy
