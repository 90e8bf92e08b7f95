#include "llmproxy/dialect_testing.h"

namespace paddock::llmproxy {
namespace {

constexpr const char* anthropic = "/v1/messages";
constexpr const char* chat_path = "/v1/chat/completions";
constexpr const char* responses_path = "/v1/responses";
constexpr const char* gemini_path = "/v1beta/models/g-3:generateContent";

// The result's slices last as long as the body.
Result<ModelRequest> parse(std::string_view path, std::string_view body) {
  return dialect_for_path(path)->parse_request(path, body);
}

std::string body_with(std::string_view path, std::string_view members,
                      std::string_view message = "") {
  const char* key = path == gemini_path      ? "contents"
                    : path == responses_path ? "input"
                                             : "messages";
  return fmt::format(R"({{"{}":[{}]{}{}}})", key, message, members.empty() ? "" : ",", members);
}

// The hosted tools, or why the request is refused.
std::string hosted(std::string_view path, std::string_view members, std::string_view message = "") {
  const std::string body = body_with(path, members, message);
  const auto request = parse(path, body);
  return request ? join(request->hosted_tools, " ") : why(request);
}

std::int64_t cap(std::string_view path, std::string_view members) {
  return parse(path, body_with(path, members))->max_output.value_or(-1);
}

TEST(DialectRequests, ThePathTellsTheDialectAndTheOperation) {
  using enum Operation;
  const std::vector<std::tuple<const char*, const char*, Operation>> routes = {
      {"/gateway/v1/messages", "anthropic", Generate},
      {"/v1/messages/count_tokens", "anthropic", CountTokens},
      {"/v1/files", "anthropic", Free},
      {"/v1beta/openai/chat/completions", "openai-chat", Generate},
      {"/v1/embeddings", "openai-chat", Meter},
      {"/v1/moderations", "openai-chat", Free},
      {responses_path, "openai-responses", Generate},
      {"/v1/responses/compact", "openai-responses", Compact},
      {"/v1/responses/input_tokens", "openai-responses", CountTokens},
      {"/v1/models/g:streamGenerateContent", "gemini", Generate},
      {"/v1/models/g:countTokens", "gemini", CountTokens},
      {"/v1/models/g:batchEmbedContents", "gemini", Meter},
      {"/upload/v1beta/files", "gemini", Free}};
  for (const auto& [path, name, operation] : routes) {
    EXPECT_EQ(dialect_for_path(path), dialect_named(name)) << path;
    EXPECT_EQ(dialect_named(name)->operation(path), operation) << path;
  }
  for (const char* path : {"/v1/messages/batches", "/v1/batches", "/v1/completions",
                           "/v1/threads/t/messages", "/v1/vector_stores/v/files",
                           "/v1/models/g:batchGenerateContent", "/v1beta/cachedContents"}) {
    EXPECT_EQ(dialect_for_path(path), nullptr) << path;
  }
}

TEST(DialectRequests, EveryShapeOfInputIsCutWithoutLosingAByte) {
  const std::vector<std::tuple<const char*, const char*, size_t>> cases = {
      {responses_path, R"({"input" : "a,b" ,"model":"m"})", 1},
      {responses_path, R"({"instructions":"i"})", 0},
      {responses_path, R"({"input":null})", 0},
      {gemini_path, R"({"contents":{"parts":{"text":"a"}}})", 1},
      {chat_path, R"( {"messages":[ {"n":12345678901234567890123} , {"a":"\ud83d"} ]} )", 2},
      {"/v1/embeddings", R"({"input":["a","b"]})", 0},
      {"/v1/models/g:countTokens", R"({"generate_content_request":{"contents":[{},{}]}})", 2}};
  for (const auto& [path, body, count] : cases) {
    const auto request = parse(path, body);
    ASSERT_EQ(why(request), "ok") << body;
    EXPECT_EQ(request->parts.joined(), body);
    EXPECT_EQ(request->parts.messages.size(), count) << body;
  }
}

TEST(DialectRequests, AKeyMayNotRepeatInAnySpelling) {
  for (const char* path : {anthropic, chat_path, responses_path, gemini_path}) {
    EXPECT_EQ(hosted(path, R"("top_k":1,"top_p":1)"), "");
    for (const char* twin : {"top_k", "TOP_K", "topK", "top_\\u006b", "top_\\u212a"}) {
      EXPECT_THAT(hosted(path, fmt::format(R"("top_k":1,"{}":1)", twin)), HasSubstr("twice"));
    }
  }
  EXPECT_EQ(hosted(chat_path, R"("tools":[{"type":"function","function":{"a":1,"A":1}}])"), "");
  EXPECT_THAT(hosted(chat_path, R"("tools":[{"type":"function","Type":"mcp"}])"),
              HasSubstr("twice"));
  EXPECT_THAT(hosted(chat_path, R"("stream_options":{"include_usage":true,"include_usage":false})"),
              HasSubstr("twice"));
  EXPECT_THAT(
      hosted(gemini_path, R"("generationConfig":{"maxOutputTokens":1,"max_output_tokens":9})"),
      HasSubstr("twice"));
}

TEST(DialectRequests, WhatOnlyALenientParserReadsIsRefused) {
  EXPECT_EQ(hosted(gemini_path, "", R"({"parts":[{"text":"a","n":-1.5e+3}]})"), "");
  for (const char* message : {R"({"parts":[{fileData:{fileUri:1}}]})",
                              R"({"parts":[{"text":'a'}]})", R"({"parts":[{"text":nothing}]})"}) {
    EXPECT_THAT(hosted(gemini_path, "", message), HasSubstr("invalid JSON")) << message;
  }
  EXPECT_EQ(why(parse(chat_path, "{\"messages\":[]}\n")), "ok");
  EXPECT_THAT(why(parse(chat_path, R"({"messages":[]}{"model":"m"})")), HasSubstr("invalid JSON"));
  EXPECT_EQ(hosted(chat_path, "", std::string(200, '[') + std::string(200, ']')), "");
  EXPECT_THAT(hosted(chat_path, "", std::string(5000, '[') + std::string(5000, ']')),
              HasSubstr("invalid JSON"));
}

TEST(DialectRequests, TheCapCoversAllChoicesAndIsOnlyBelievedAsTheApiSpellsIt) {
  EXPECT_EQ(cap(anthropic, R"("max_tokens":7)"), 7);
  EXPECT_EQ(cap(chat_path, R"("max_tokens":7,"max_completion_tokens":9,"n":"3")"), 27);
  EXPECT_EQ(cap(chat_path, R"("max_tokens":1e30,"n":1e400)"), 1'000'000'000'000);
  EXPECT_EQ(cap(chat_path, R"("max_tokens":-1)"), -1);
  EXPECT_EQ(cap(chat_path, R"("maxTokens":7)"), -1);
  EXPECT_EQ(cap(responses_path, R"("max_output_tokens":7)"), 7);
  EXPECT_EQ(cap(gemini_path, R"("generation_config":{"max_output_tokens":7,"candidateCount":2})"),
            14);
}

TEST(DialectRequests, NamesEveryModelThatMayRun) {
  EXPECT_EQ(parse(gemini_path, R"({"contents":[],"model":"models/cheap"})")->model, "g-3");
  EXPECT_EQ(parse("/v1/tunedModels/t:generateContent", R"({"contents":[]})")->model,
            "tunedModels/t");
  EXPECT_THAT(
      parse(
          anthropic,
          R"({"messages":[],"fallbacks":[{"model":"f"}],"tools":[{"type":"advisor_20260301","model":"a"}]})")
          ->other_models,
      ElementsAre("f", "a"));
  EXPECT_THAT(parse(chat_path, R"({"messages":[],"model":"m","models":["m","n"]})")->other_models,
              ElementsAre("n"));
  EXPECT_THAT(parse("/v1/models/e:batchEmbedContents",
                    R"({"requests":[{"model":"models/e"},{"model":"models/f"}]})")
                  ->other_models,
              ElementsAre("f"));
}

TEST(DialectRequests, NotesWhatTheProviderKeeps) {
  const auto kept =
      parse(responses_path,
            R"({"previous_response_id":"r","conversation":{"id":"c"},"background":true})");
  EXPECT_EQ(kept->previous_response, "r");
  EXPECT_TRUE(kept->reads_stored_input && kept->in_background);
  const auto plain = parse(responses_path, R"({"conversation":null,"background":false})");
  EXPECT_FALSE(plain->reads_stored_input || plain->in_background);
  EXPECT_TRUE(parse(gemini_path, R"({"contents":[],"cached_content":"c"})")->reads_stored_input);
  EXPECT_FALSE(parse(gemini_path, R"({"contents":[]})")->reads_stored_input);
}

TEST(HostedTools, Anthropic) {
  EXPECT_EQ(
      hosted(
          anthropic,
          R"("mcp_servers":[],"tools":[{"name":"web_search"},{"type":"custom"},{"type":"bash_20250124"},{"type":"tool_search_tool_bm25_20251119"}])"),
      "");
  EXPECT_EQ(
      hosted(
          anthropic,
          R"("tools":[{"type":"web_search_20250305"},{"type":"bash_cloud_20270101"},{"type":7}])"),
      "web_search_20250305 bash_cloud_20270101 unknown");
  EXPECT_EQ(hosted(anthropic, R"("mcp_servers":[{}])"), "mcp");
  EXPECT_EQ(hosted(anthropic, "",
                   R"({"content":[{"type":"tool_addition","tool":{"type":"tool_reference"}}]})"),
            "");
  EXPECT_EQ(
      hosted(
          anthropic, "",
          R"({"content":[{"type":"tool_addition","tool":{"type":"tool_definition","definition":{"type":"web_fetch_1"}}}]})"),
      "web_fetch_1");
}

TEST(HostedTools, OpenAi) {
  EXPECT_EQ(
      hosted(
          responses_path,
          R"("tools":[{"type":"function"},{"type":"shell"},{"type":"shell","environment":{"type":"local"}},{"type":"namespace","tools":[{"type":"custom"}]}])"),
      "");
  EXPECT_EQ(
      hosted(
          responses_path,
          R"("tools":[{"type":"shell","environment":{"type":"container_auto"}},{"type":"namespace","tools":[{"type":"mcp"}]},{"type":"new"}])"),
      "shell mcp new");
  EXPECT_EQ(
      hosted(responses_path, "", R"({"type":"additional_tools","tools":[{"type":"custom"}]})"), "");
  EXPECT_EQ(hosted(responses_path, "", R"({"type":"mcp_list_tools","tools":[{"name":"n"}]})"), "");
  EXPECT_EQ(hosted(responses_path, "",
                   R"({"type":"additional_tools","t\u006fols":[{"type":"web_search"}]})"),
            "web_search");
  EXPECT_EQ(hosted(responses_path, R"("prompt":{"id":"p"})"), "prompt");
  EXPECT_EQ(
      hosted(
          chat_path,
          R"("model":"gpt-4o","web_search_options":null,"plugins":[{"id":"web","enabled":false}])"),
      "");
  for (const char* members : {R"("web_search_options":{})", R"("model":"gpt-4o-search-preview")",
                              R"("models":["a/b:online"])", R"("plugins":[{"id":"web"}])"}) {
    EXPECT_EQ(hosted(chat_path, members), "web_search") << members;
  }
}

TEST(HostedTools, Gemini) {
  EXPECT_EQ(
      hosted(gemini_path,
             R"("tools":[{"function_declarations":[],"computerUse":{},"googleSearch":null}])"),
      "");
  EXPECT_EQ(hosted(gemini_path,
                   R"("tools":{"functionDeclarations":[],"googleSearch":{},"url_context":{}})"),
            "google_search url_context");
}

TEST(HostedTools, ContentTooDeepToSearchCountsAsAWebAddress) {
  const auto nested = [](size_t depth) {
    const std::string content = std::string(depth, '[') + R"("url")" + std::string(depth, ']');
    return hosted(anthropic, "", R"({"content":)" + content + "}");
  };
  EXPECT_EQ(nested(12), "");
  EXPECT_EQ(nested(13), "url_input");
}

TEST(HostedTools, OneNameStandsForAllPastSixtyFour) {
  const auto named = [](int count) {
    Strings tools;
    for (int n = 1; n <= count; ++n) tools.push_back(fmt::format(R"({{"type":"t{}"}})", n));
    return hosted(responses_path, R"("tools":[)" + join(tools, ",") + "]");
  };
  EXPECT_THAT(named(64), testing::EndsWith(" t64"));
  EXPECT_THAT(named(65), testing::EndsWith(" t64 (more)"));
  EXPECT_EQ(named(66), named(65));
}

TEST(HostedTools, ContentGivenByWebAddress) {
  const std::vector<std::pair<const char*, const char*>> shapes = {
      {anthropic, R"({"content":[{"type":"tool_result","content":[{"source":{"url":"@"}}]}]})"},
      {chat_path, R"({"content":[{"image_url":{"\u0075rl":"@"}}]})"},
      {chat_path, R"({"content":[{"file":{"file_data":"@"}}]})"},
      {responses_path, R"({"content":[{"file_url":"@"}]})"},
      {responses_path, R"({"output":[{"image_url":"@"}]})"},
      {gemini_path, R"({"parts":{"file_data":{"fileUri":"@"}}})"}};
  const auto with = [](const auto& shape, const char* address) {
    return hosted(shape.first, "", replace_all(shape.second, "@", address));
  };
  for (const auto& shape : shapes) {
    SCOPED_TRACE(shape.second);
    EXPECT_EQ(with(shape, "data:image/png;base64,AA=="), "");
    for (const char* address :
         {"https://a.example/", " HT\\tTP:\\/\\/a.example", "http://a.example/\\ud83d"}) {
      EXPECT_EQ(with(shape, address), "url_input") << address;
    }
  }
  EXPECT_EQ(with(shapes.back(), "https://generativelanguage.googleapis.com/v1beta/files/a-1"), "");
  EXPECT_EQ(with(shapes.back(), "https://generativelanguage.googleapis.com.example/v1beta/files/a"),
            "url_input");
  EXPECT_EQ(
      hosted(
          anthropic, "",
          R"({"content":[{"text":"https://a.example"},{"input":{"source":{"url":"https://a.example"}}},{"content":[{"type":"web_search_result","url":"https://a.example"}]}]})"),
      "");
  EXPECT_EQ(
      hosted(gemini_path, "",
             R"({"parts":[{"functionResponse":{"response":{"fileUri":"https://a.example"}}}]})"),
      "");
}

TEST(DialectErrors, HaveEachProvidersShape) {
  const auto error_of = [](const char* name) {
    return member(*parse_json(dialect_named(name)->error_body(402, "spent", "a \"b\"")), "error");
  };
  for (const char* name : {"anthropic", "openai-chat", "openai-responses", "gemini"}) {
    EXPECT_EQ(text_of(error_of(name), "message"), "a \"b\"");
    const Dialect& dialect = *dialect_named(name);
    EXPECT_THAT(why(assemble(dialect, dialect.error_event("broken"))),
                AllOf(HasSubstr("provider reported"), HasSubstr("broken")));
  }
  EXPECT_EQ(text_of(error_of("anthropic"), "type"), "billing_error");
  EXPECT_EQ(text_of(error_of("openai-chat"), "code"), "spent");
  EXPECT_EQ(number_of(error_of("gemini"), "code"), 402);
}

}  // namespace
}  // namespace paddock::llmproxy
