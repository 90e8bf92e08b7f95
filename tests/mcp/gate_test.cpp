#include "mcp/messages.h"
#include "mcp/replies.h"
#include "mcp/scanner.h"
#include "policy/mcp_servers.h"
#include "profiles/flatten.h"
#include "support/testing.h"

namespace paddock::mcp {
namespace {

using namespace std::string_literals;

Result<policy::Profile> profile_of(const std::string& text) {
  return policy::combine({{"p.toml", text}});
}

bool scans_as_call(std::string_view body) {
  Scanner whole;
  whole.feed(body);
  Scanner bytewise;
  for (const char& c : body) bytewise.feed({&c, 1});
  EXPECT_EQ(whole.saw_call(), bytewise.saw_call()) << body;
  return whole.saw_call();
}

TEST(McpScanner, FindsACallInAnySpelling) {
  for (const char* body : {
           R"({"method":"tools/call"})",
           R"( [1, {"METHOD" : "tools\/call"}])",
           R"({"m\u0065thod":"\u0074ools/call"})",
           R"({"method":"ping","method":"tools/call"})",
           R"({"method":"tools/call\u0000x"})",
           R"({} {"method":"tools/call"})",
           R"({/* " { */ "method":"tools/call"})",
           R"({method:'tools/call'})",
           R"({"a":NaN,"method":"tools/call"})",
           "\xef\xbb\xbf{\"method\":\"tools/call\"}",
       }) {
    EXPECT_TRUE(scans_as_call(body)) << body;
  }
  std::string wide;
  for (const char c : R"({"method":"tools/call"})"s) wide.append(3, '\0').push_back(c);
  EXPECT_TRUE(scans_as_call(wide));
}

TEST(McpScanner, LeavesTalkOfCallsAlone) {
  for (const char* body : {
           R"({"text":"{\"method\":\"tools/call\"}"})",
           R"({"input":{"method":"tools/call"}})",
           R"({"pattern":"tools/call"})",
           R"(diff {"method":"tools/call"})",
       }) {
    EXPECT_FALSE(scans_as_call(body)) << body;
  }
}

TEST(McpMessages, ACallHasOneReadingOrNone) {
  const auto rules =
      profile_of("tools = [{name='run', argument='task', match='rm', action='deny'}]")->tools;
  const auto read = [&](std::string_view params) {
    return read_message(fmt::format(R"({{"id":1,"method":"tools/call",{}}})", params), rules);
  };
  const auto call = read(R"("params":{"name":"r\u0075n","arguments":{"task":1.10,"a":0,"A":0}})");
  ASSERT_EQ(why(call), "ok");
  EXPECT_EQ(call->tool, "run");
  EXPECT_EQ(call->arguments, R"({"task":1.10,"a":0,"A":0})");
  for (const char* params : {
           R"("params":{"name":"ls"},"param\u017f":{"name":"run"})",
           R"("params":{"name":"ls","Name":"run"})",
           R"("params":{"name":"run","arguments":{"tas\u212a":"rm"}})",
           R"("params":{"name":"run","arguments":{"x":[{"a":"rm","\u0061":""}]}})",
           R"("params":{"name":"run","arguments":"{}"})",
           R"("params":{"name":"run\u0000"})",
           R"("params":["run"])",
       }) {
    EXPECT_NE(why(read(params)), "ok") << params;
  }
}

TEST(McpMessages, ACallsIdAndNestingAreBounded) {
  const auto read = [](size_t id_bytes, size_t depth) {
    return why(read_message(
        fmt::format(R"({{"id":"{}","method":"tools/call","params":{{"name":"a"}},"x":{}{}}})",
                    std::string(id_bytes - 2, 'i'), std::string(depth - 1, '['),
                    std::string(depth - 1, ']')),
        {}));
  };
  EXPECT_EQ(read(256, 256), "ok");
  EXPECT_THAT(read(257, 256), HasSubstr("needs an id"));
  EXPECT_THAT(read(256, 257), HasSubstr("deep"));
}

TEST(McpReplies, OnlyToolsThatAreAlwaysDeniedLeaveAList) {
  const auto rules = profile_of("tools = [{name='a', server='s', action='deny'}]")->tools;
  const std::string list = R"([{"jsonrpc":"2.0","result":{"tools":[{"name":"a"},{"n":1.10}]}}])";
  EXPECT_EQ(without_denied_tools(list, rules, "s"), replace_all(list, R"({"name":"a"},)", ""));
  EXPECT_EQ(without_denied_tools(list, rules, "other"), std::nullopt);
}

std::string list_beside(std::string_view member, std::string_view tools) {
  return fmt::format(R"({{"jsonrpc":"2.0","id":7,"result":{{{},"tools":[{}]}}}})", member, tools);
}

TEST(McpReplies, WhatADecoderForgivesDoesNotKeepADeniedToolListed) {
  const auto rules = profile_of("tools = [{name='a', action='deny'}]")->tools;
  for (const std::string& member :
       {"\"d\":\"caf\xE9\""s, "\"caf\xE9\":1"s, "\"d\":\"a\nb\0\""s, R"("\ud800":"\x")"s,
        R"("n":NaN,"i":Infinity,"m":-Infinity)"s, R"("n":1e999999)"s, R"("tools":[])"s,
        "\"deep\":" + std::string(5000, '[') + std::string(5000, ']')}) {
    const std::string kept = fmt::format(R"({{{},"name":"b"}})", member);
    const std::string denied = fmt::format(R"({{{},"n\u0061me" : "a"}})", member);
    EXPECT_EQ(
        without_denied_tools(list_beside(member, fmt::format("{},{}", denied, kept)), rules, "s"),
        list_beside(member, kept));
    EXPECT_EQ(without_denied_tools(list_beside(member, kept), rules, "s"), std::nullopt);
  }
}

TEST(McpReplies, AListThatCannotBeReadBecomesAnErrorWhileARuleDenies) {
  const auto rules = profile_of("tools = [{name='a', action='deny'}]")->tools;
  const std::string sound = list_beside(R"("x":1)", R"({"name":"a"})");
  const std::string stray_comma = replace_all(sound, "}]", "},]");
  for (const std::string& list :
       {stray_comma, sound + " x", sound + sound, sound + "\"", "[" + sound + ",]",
        replace_all(sound, R"("a")", R"("a",)"), replace_all(sound, R"("x")", "'x'"),
        replace_all(stray_comma, "jsonrpc", "\\u006asonrpc")}) {
    const std::string passed = without_denied_tools(list, rules, "s").value_or(list);
    EXPECT_THAT(passed, AllOf(HasSubstr("invalid JSON"), Not(HasSubstr("name")))) << list;
    EXPECT_EQ(without_denied_tools(list, {}, "s"), std::nullopt);
  }
  EXPECT_THAT(without_denied_tools(stray_comma, rules, "s").value_or(""),
              HasSubstr(R"("id":7,"error")"));
  EXPECT_EQ(without_denied_tools(R"({"tools":[1,]} is no message)", rules, "s"), std::nullopt);
}

TEST(McpMessages, ACallIsJudgedOnItsOwnBytes) {
  const auto read = [](std::string_view arguments) {
    return read_message(
        fmt::format(R"({{"id":"NI","method":"tools/call","params":{{"name":"a","arguments":{}}}}})",
                    arguments),
        {});
  };
  const std::string arguments = "{\"caf\xE9\":\"rm \xFF\",\"caf\xE8\":\":\"}";
  const auto call = read(arguments);
  ASSERT_EQ(why(call), "ok");
  EXPECT_EQ(call->id, R"("NI")");
  EXPECT_EQ(call->arguments, arguments);
  EXPECT_THAT(why(read(replace_all(arguments, "\xE8", "\xE9"))), HasSubstr("same key twice"));
}

TEST(McpReplies, AGistIsShortAndPrintable) {
  const std::string gist = gist_of(fmt::format(R"({{"result":{{"content":[{{"text":"{}"}}]}}}})",
                                               replace_all(std::string(300, 'x'), "x", "\\u001b")));
  EXPECT_THAT(gist.size(), AllOf(testing::Gt(100U), testing::Le(200U)));
  EXPECT_EQ(printable(gist), gist);
}

TEST(McpServers, MistakesHaveTheirLine) {
  const std::string start = "[mcp.servers.a]\ncommand = ['x']\n";
  EXPECT_EQ(why(profile_of(start + "network.allow = ['a.example']")), "ok");
  EXPECT_THAT(why(profile_of(start + "network.alow = []")), HasSubstr("p.toml:3: unknown key"));
  EXPECT_THAT(why(profile_of(start + "files.mode = 'direct'")), HasSubstr("p.toml:3:"));
  EXPECT_THAT(why(profile_of("[mcp.servers.a]")), HasSubstr("p.toml:1: mcp.servers.a.command"));
  EXPECT_THAT(why(profile_of("mcp.servers.'a/b'.command = ['x']")), HasSubstr("a server's name"));
}

TEST(McpServers, ALaterServerReplacesAnEarlierOneInADraftToo) {
  const std::vector<policy::Layer> layers{
      {"1", "mcp.servers.a = {command = ['x'], network.allow = ['a.example']}"},
      {"2", "mcp.servers.a = {command = ['y'], env.A = \"it's\\n\"}"}};
  for (const auto& profile :
       {policy::combine(layers), profile_of(*profiles::flatten(layers, ""))}) {
    EXPECT_THAT(profile->mcp.servers.at("a").command, ElementsAre("y"));
    const policy::Profile jail = policy::server_profiles(*profile).at(0);
    EXPECT_THAT(jail.network.allow, IsEmpty());
    EXPECT_EQ(jail.env.at("A"), "it's\n");
  }
}

}  // namespace
}  // namespace paddock::mcp
