#include <algorithm>
#include <iostream>
#include <random>

#include "base/crypto.h"
#include "contract/events/network.h"
#include "llmproxy/dialect.h"
#include "llmproxy/tool_results.h"
#include "store/stored.h"
#include "store/timeline.h"

namespace paddock::store {
namespace {

constexpr int turn_count = 500;

// The project's own manual and source, in which no passage comes twice.
class Corpus {
 public:
  Corpus() {
    for (const char* folder :
         {"docs", "src/base", "src/egress", "src/http", "src/jail", "src/policy", "src/cli",
          "src/api", "src/store", "src/supervisor", "src/llmproxy", "src/workspace", "tests/e2e",
          "tests/policy", "tests/http", "tests/llmproxy"}) {
      Strings names = list_folder(folder);
      std::ranges::sort(names);
      for (const std::string& name : names) {
        if (const auto text = read_file(join_path(folder, name), 1U << 20U)) text_ += *text;
      }
    }
    std::erase_if(text_, [](char c) { return static_cast<unsigned char>(c) >= 0x80; });
  }

  // A JSON string.
  std::string take(size_t size) {
    if (at_ + size > text_.size()) panic("the corpus is used up");
    at_ += size;
    return to_text(Json(text_.substr(at_ - size, size)));
  }

 private:
  std::string text_;
  size_t at_ = 0;
};

// One message, as Claude Code spells it at different times.
struct Message {
  std::string plain;
  std::string marked;
};

Message message_of(std::string_view role, const std::string& blocks) {
  const auto spell = [&](std::string_view marker) {
    return fmt::format(R"({{"role":"{}","content":[{}{}}}]}})", role,
                       blocks.substr(0, blocks.size() - 1), marker);
  };
  return {spell(""), spell(R"(,"cache_control":{"type":"ephemeral"})")};
}

// A stock conversation. The last two messages carry the cache markers, a lone text block later
// becomes a string, the system prompt's first block changes on every turn, and a tool is added
// early on.
class Size : public History {
 protected:
  void converse(size_t text_per_turn) {
    ASSERT_TRUE(create_sandbox(*db, {id_, "uid:1000", "box", "/p"}, {}));
    const std::string system = corpus_.take(25000);
    std::string tools = corpus_.take(45000);
    std::vector<Message> messages;
    for (int number = 1; number <= turn_count; ++number) {
      if (number == 10) tools += fmt::format(",{}", corpus_.take(4000));
      messages.push_back(question(number, text_per_turn * 2 / 3));
      const std::string after = fmt::format(
          R"(],"system":[{{"type":"text","text":"x-anthropic-billing-header: cch={:08x};"}},)"
          R"({{"type":"text","text":{}}}],"tools":[{}],"max_tokens":32000,"stream":true}})",
          random_(), system, tools);
      RequestParts request{R"({"model":"claude-sonnet-4-5-20250929","messages":[)", {}, after};
      for (size_t i = 0; i < messages.size(); ++i) {
        request.messages.emplace_back(i + 2 < messages.size() ? messages[i].plain
                                                              : messages[i].marked);
      }
      Message reply = answer(number, text_per_turn / 3);
      store_turn(request, reply.plain);
      if (number == turn_count) {
        EXPECT_TRUE(*request_of_turn(*db, id_, number) == request.joined());
      }
      messages.push_back(std::move(reply));
    }
    for (const Message& message : messages) transcript += message.plain.size() + 1;
    ASSERT_TRUE(checkpoint(*db));
    EXPECT_EQ(count("SELECT max(thread) FROM turns"), 1);
    EXPECT_GE(count("SELECT count(turn) FROM blobs"), 2 * turn_count);
    stored = on_disk().size();
    std::cout << fmt::format("a turn: {} bytes of transcript, {} stored\n", transcript / turn_count,
                             stored / turn_count);
    // Not every build of SQLite has dbstat.
    ignore(db->query(
        "SELECT name, sum(pgsize) / 500 FROM dbstat GROUP BY name ORDER BY 2 DESC LIMIT 16", {},
        [](const Row& row) { std::cout << fmt::format("{:6} {}\n", row.number(1), row.text(0)); }));
  }

  size_t transcript = 0;  // the messages alone, without the system prompt and the tools
  size_t stored = 0;

 private:
  std::string random_id() {
    std::string bytes(18, '\0');
    for (char& c : bytes) c = static_cast<char>(random_());
    return replace_all(base64_encode(bytes), "/", "_");
  }

  std::string some_text(size_t mean) { return corpus_.take((mean / 2) + (random_() % (mean + 1))); }

  Message question(int number, size_t size) {
    const std::string text = some_text(size);
    if (number % 10 != 1) {
      return message_of(
          "user", fmt::format(R"({{"tool_use_id":"toolu_{}","type":"tool_result","content":{}}})",
                              call_, text));
    }
    return {fmt::format(R"({{"role":"user","content":{}}})", text),
            message_of("user", fmt::format(R"({{"type":"text","text":{}}})", text)).marked};
  }

  Message answer(int number, size_t size) {
    if (number % 10 == 0)
      return message_of("assistant",
                        fmt::format(R"({{"type":"text","text":{}}})", some_text(size)));
    call_ = random_id();
    const std::string text = some_text(size / 2);
    return message_of(
        "assistant",
        fmt::format(
            R"({{"type":"text","text":{}}},{{"type":"tool_use","id":"toolu_{}","name":"Bash","input":{{"command":{}}}}})",
            text, call_, some_text(size / 2)));
  }

  void store_turn(const RequestParts& request, const std::string& reply) {
    const llmproxy::Dialect& dialect = *llmproxy::dialect_named("anthropic");
    const std::string model = "claude-sonnet-4-5-20250929";
    const auto tokens = [&](unsigned most) { return static_cast<std::int64_t>(random_() % most); };
    const Usage usage{tokens(9), tokens(900), tokens(190000), tokens(2000)};
    const std::string details = fmt::format(
        R"({{"model":"{0}","id":"msg_{1}","type":"message","role":"assistant","stop_reason":"tool_use",)"
        R"("stop_sequence":null,"usage":{{"input_tokens":{2},"cache_creation_input_tokens":{3},)"
        R"("cache_read_input_tokens":{4},"cache_creation":{{"ephemeral_5m_input_tokens":{3},)"
        R"("ephemeral_1h_input_tokens":0}},"output_tokens":{5},"service_tier":"standard"}}}})",
        model, random_id(), usage.input, usage.cache_write, usage.cache_read, usage.output);
    const auto words = [&](std::string_view message) {
      std::string text;
      for (const Json& part : dialect.transcribe(message))
        text.append(text_of(part, "text")).append("\n");
      return text;
    };
    const events::Target target{"api.anthropic.com", 443, "POST", "/v1/messages"};
    EXPECT_TRUE(append_event(*db, id_,
                             events::net_request({target, "POST api.anthropic.com/v1/messages"})));
    EXPECT_TRUE(append_event(*db, id_, events::credential_used({target, {"anthropic"}})));
    const std::int64_t number = add(
        id_,
        {{"", "anthropic", "api.anthropic.com", model, now_ms()},
         request,
         {{reply}, details, "tool_use", usage},
         [&](std::string_view message) { return dialect.normalize(message); },
         words,
         std::nullopt,
         [&](size_t fresh) { return llmproxy::tool_results(dialect, request.messages, fresh); }});
    for (const Json& part : dialect.transcribe(reply)) {
      if (text_of(part, "kind") != "tool_call") continue;
      const events::ToolCall call{.tool = "Bash",
                                  .source = "model",
                                  .call = text_of(part, "id"),
                                  .turn = number,
                                  .arguments = shorten(text_of(part, "text"), 300)};
      EXPECT_TRUE(append_event(*db, id_, events::tool_call(call)));
    }
    charge(id_, number, 41234567, "turn", model, now_ms());
  }

  std::string id_ = "5f0c9a7e31b2d846";
  Corpus corpus_;
  std::mt19937 random_{1};
  std::string call_;
};

TEST_F(Size, AConversationOfShortTurnsTakesAtMostTwiceItsTranscript) {
  converse(2480);
  EXPECT_LE(transcript, turn_count * 3072);
  EXPECT_LE(stored, 2 * transcript);
}

TEST_F(Size, ATurnWithHardlyAnyTextHasABoundedCost) {
  converse(30);
  EXPECT_LE(stored, turn_count * 3600);
}

}  // namespace
}  // namespace paddock::store
