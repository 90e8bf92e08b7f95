#include <algorithm>
#include <iostream>
#include <map>

#include "llmproxy/dialect_testing.h"

// Recordings of real traffic are not part of the project. They are looked for beside it, or where
// PADDOCK_RECORDINGS says.

namespace paddock::llmproxy {
namespace {

struct Recorded {
  std::string name;  // of its file
  size_t place = 0;  // in its file
  std::string dialect;
  std::string path;
  Json request;
  std::string response;
  bool succeeded = false;
  bool streamed = false;
};

class Recordings : public testing::Test {
 protected:
  void SetUp() override {
    const char* named = std::getenv("PADDOCK_RECORDINGS");
    const std::string folder = named != nullptr ? named : "../shared/data/recordings";
    for (const std::string& file : expand_glob(join_path(folder, "*/*.json"))) {
      const Json exchanges = *parse_json(*read_file(file, 1U << 26U));
      size_t place = 0;
      for (const Json& one : exchanges.get_array()) {
        all_.push_back({split(file, "/").back(), place++, text_of(one, "dialect"),
                        split(text_of(one, "target"), "?").at(0), member(one, "request"),
                        text_of(one, "response"), number_of(one, "status") == 200,
                        contains(text_of(one, "content_type"), "event-stream")});
      }
    }
    if (all_.empty()) GTEST_SKIP() << "outside test data is absent: recordings";
  }

  std::vector<Recorded> all_;
};

Result<store::Reply> reply_of(const Recorded& one, size_t piece_size = 1U << 30U) {
  const Dialect& dialect = *dialect_named(one.dialect);
  if (one.streamed) return assemble(dialect, one.response, piece_size);
  return dialect.parse_reply(dialect.operation(one.path), one.response);
}

// The last value of each figure, read with another parser and with no regard for events' types.
Json last_usage(const Recorded& one) {
  Strings documents;
  if (!one.streamed) documents.push_back(one.response);
  for (const std::string& line : one.streamed ? split(one.response, "\r\n") : Strings()) {
    if (line.starts_with("data:") && contains(line, "\"usage")) documents.push_back(line.substr(5));
  }
  JsonObject figures;
  for (const std::string& text : documents) {
    const Json top = *parse_json(text);
    for (const Json* holder : {&top, &member(top, "message"), &member(top, "response")}) {
      const Json& usage = member(*holder, one.dialect == "gemini" ? "usageMetadata" : "usage");
      if (!usage.is_object()) continue;
      for (const auto& entry : usage.get_object()) {
        if (!entry.value().is_null()) figures[entry.key()] = entry.value();
      }
    }
  }
  return figures;
}

store::Usage expected_usage(const std::string& dialect, const Json& figures) {
  const auto top = [&](const std::string& key) { return number_of(figures, key); };
  const auto within = [&](const std::string& outer, const char* key) {
    return number_of(member(figures, outer), key);
  };
  if (dialect == "anthropic") {
    return {top("input_tokens"),
            top("output_tokens"),
            top("cache_read_input_tokens"),
            top("cache_creation_input_tokens"),
            within("cache_creation", "ephemeral_1h_input_tokens"),
            within("output_tokens_details", "thinking_tokens"),
            within("server_tool_use", "web_search_requests")};
  }
  if (dialect == "gemini") {
    // From the total, which the dialect does not read.
    const std::int64_t output = top("candidatesTokenCount") + top("thoughtsTokenCount");
    const std::int64_t cached = top("cachedContentTokenCount");
    return {
        top("totalTokenCount") - output - cached, output, cached, 0, 0, top("thoughtsTokenCount")};
  }
  const std::string in = dialect == "openai-chat" ? "prompt_tokens" : "input_tokens";
  const std::string out = dialect == "openai-chat" ? "completion_tokens" : "output_tokens";
  const std::int64_t read = within(in + "_details", "cached_tokens");
  const std::int64_t written = within(in + "_details", "cache_write_tokens");
  return {top(in) - read - written,
          top(out),
          read,
          written,
          0,
          within(out + "_details", "reasoning_tokens")};
}

TEST_F(Recordings, EveryRequestIsCutAndJoinedToTheSameBytes) {
  for (const Recorded& one : all_) {
    SCOPED_TRACE(one.name);
    const Dialect* dialect = dialect_for_path(one.path);
    ASSERT_NE(dialect, nullptr);
    EXPECT_EQ(dialect->name(), one.dialect);
    const std::string body = to_text(one.request);
    const auto request = dialect->parse_request(one.path, body);
    ASSERT_EQ(why(request), "ok");
    EXPECT_EQ(request->parts.joined(), body);
    EXPECT_THAT(request->model, Not(IsEmpty()));
    EXPECT_FALSE(contains(request->hosted_tools, "unknown"));
  }
}

TEST_F(Recordings, EveryReplyHasItsUsageHoweverItIsSplit) {
  for (const Recorded& one : all_) {
    SCOPED_TRACE(one.name);
    const auto reply = reply_of(one);
    if (!one.succeeded) {
      EXPECT_THAT(why(reply), HasSubstr("the provider reported"));
      continue;
    }
    ASSERT_EQ(why(reply), "ok");
    const Json figures = last_usage(one);
    store::Usage expected = expected_usage(one.dialect, figures);
    if (one.dialect != "anthropic") {
      const bool searched = contains(one.response, "\"web_search_call\"") ||
                            contains(one.response, "\"webSearchQueries\"");
      EXPECT_EQ(reply->usage.web_searches > 0, searched);
      expected.web_searches = reply->usage.web_searches;
    }
    EXPECT_EQ(reply->usage, expected);
    EXPECT_EQ(reply->has_usage, !figures.get_object().empty());

    std::int64_t unaccounted = 0;
    for (const Json& step : array_of(figures, "iterations"))
      unaccounted += number_of(step, "output_tokens");
    for (const auto& [model, usage] : reply->extra_usage) unaccounted -= usage.output;
    EXPECT_EQ(unaccounted, array_of(figures, "iterations").empty() ? 0 : expected.output);

    EXPECT_EQ(why(parse_json(reply->details)), "ok");
    ASSERT_THAT(reply->messages, Not(IsEmpty()));
    for (const std::string& message : reply->messages) EXPECT_EQ(why(parse_json(message)), "ok");
    if (!one.streamed) continue;
    for (const size_t piece_size : {1, 2, 3, 61, 4096}) {
      const auto again = reply_of(one, piece_size);
      ASSERT_EQ(why(again), "ok");
      EXPECT_EQ(again->usage, expected);
      EXPECT_EQ(again->messages, reply->messages);
    }
  }
}

const char* list_key(const Recorded& one) {
  if (one.dialect == "gemini") return "contents";
  return one.dialect == "openai-responses" ? "input" : "messages";
}

bool is_from_model(const Json& message) {
  const std::string role = text_of(message, "role");
  if (role.empty()) return !text_of(message, "type").ends_with("_output");
  return role == "assistant" || role == "model";
}

bool extends(const Recorded& last, const Recorded& next) {
  if (next.place == 0 || !last.succeeded || last.dialect != next.dialect) return false;
  const JsonArray& before = array_of(last.request, list_key(last));
  const JsonArray& after = array_of(next.request, list_key(next));
  return after.size() > before.size() && std::equal(before.begin(), before.end(), after.begin());
}

// Empty if sending only what follows the reply rebuilds the request.
std::string difference_on_rebuilding(const Recorded& last, const Recorded& next) {
  const Dialect& dialect = *dialect_named(next.dialect);
  const char* key = list_key(next);
  Strings stored;
  for (const Json& message : array_of(last.request, key)) stored.push_back(to_text(message));
  const JsonArray& wanted = array_of(next.request, key);
  const Json* first_new =
      std::find_if_not(wanted.begin() + stored.size(), wanted.end(), is_from_model);
  const store::Reply reply = *reply_of(last);
  stored.insert(stored.end(), reply.messages.begin(), reply.messages.end());

  Json brief = next.request;
  brief.get_object()[key] = JsonArray(first_new, wanted.end());
  Json rebuilt = *parse_json(*dialect.with_earlier(to_text(brief), stored));
  const JsonArray got = array_of(rebuilt, key);
  rebuilt.get_object()[key] = wanted;
  if (const Json* named = brief.get_object().if_contains("previous_response_id")) {
    rebuilt.get_object()["previous_response_id"] = *named;
  }
  EXPECT_TRUE(rebuilt == next.request) << "the rest of the request has changed";
  for (size_t at = 0; at < std::min(got.size(), wanted.size()); ++at) {
    const std::string ours = dialect.normalize(to_text(got[at]));
    const std::string theirs = dialect.normalize(to_text(wanted[at]));
    if (ours == theirs) continue;
    const size_t same = std::ranges::mismatch(ours, theirs).in1 - ours.begin();
    const size_t from = same - std::min<size_t>(same, 60);
    return fmt::format("message {}: {}\n  but the client sent: {}", at, ours.substr(from, 200),
                       theirs.substr(from, 200));
  }
  return got.size() == wanted.size() ? "" : "the number of messages";
}

TEST_F(Recordings, NewMessagesAloneRebuildTheNextRequest) {
  // Where the recorded client did not send back what it was given.
  const char* padded = "it put an empty message of its own before the call";
  const std::map<std::string, std::string> altered_by_client = {
      {"native_output_multiple.json", padded},
      {"openai_responses_model_retry.json", padded},
      {"prompted_output.json", padded},
      {"prompted_output_multiple.json", padded},
      {"text_output_function.json", padded},
      {"openai_responses_phase_streamed_on_part_start.json", "the text's quotation marks differ"},
      {"openai_responses_stream.json", "it sent the item's id as the call's"},
      {"openai_responses_thinking_with_modified_history.json", "it rewrote the answer"},
  };
  int pairs = 0;
  int equivalent = 0;
  for (size_t at = 1; at < all_.size(); ++at) {
    if (!extends(all_[at - 1], all_[at])) continue;
    SCOPED_TRACE(all_[at].name);
    const std::string difference = difference_on_rebuilding(all_[at - 1], all_[at]);
    ++pairs;
    if (difference.empty()) {
      ++equivalent;
    } else if (const auto known = altered_by_client.find(all_[at].name);
               known != altered_by_client.end()) {
      std::cout << known->first << ": " << known->second << "\n";
    } else {
      ADD_FAILURE() << all_[at].name << " " << difference;
    }
  }
  std::cout << equivalent << " of " << pairs << " requests were rebuilt\n";
  EXPECT_GT(equivalent, 0);
}

}  // namespace
}  // namespace paddock::llmproxy
