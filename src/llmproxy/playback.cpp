#include "llmproxy/playback.h"

#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "llmproxy/rendering.h"
#include "policy/decision.h"
#include "store/replays.h"

namespace paddock::llmproxy {
namespace {

// Subagents and side requests come in no fixed order.
constexpr size_t window = 16;

std::string masked(std::string text) {
  static const re2::RE2 notes(
      "(?s)<system-reminder>.*?</system-reminder>|<environment_context>.*?</environment_context>"
      "|<session_context>.*?</session_context>");
  static const re2::RE2 passing(
      R"(\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d[:.\d]*)"
      R"(|\b\d+(\.\d+)? ?(ms|s|seconds)\b|(Chunk ID|PGID): \w+)"
      R"(|"\w+_seconds":[-.e\d]+|"chunk_id":"\w+")");
  re2::RE2::GlobalReplace(&text, notes, "");
  re2::RE2::GlobalReplace(&text, passing, "*");
  return std::string(trim(text));
}

// From a little before the first place where it differs from `other`.
std::string where_it_differs(std::string_view text, std::string_view other) {
  size_t start = std::ranges::mismatch(text, other).in1 - text.begin();
  start -= std::min<size_t>(start, 60);
  while (start > 0 && (static_cast<unsigned char>(text[start]) & 0xc0U) == 0x80) --start;
  return printable(shorten(text.substr(start), 240));
}

http::Response refusal(const Dialect* dialect, const std::string& why) {
  const std::string message = "Paddock: " + printable(why);
  http::Response response = http::make_response(
      dialect != nullptr ? 400 : 404, "application/json",
      dialect != nullptr ? dialect->error_body(400, "not-recorded", message)
                         : to_text(JsonObject{{"error", {{"message", message}}}}));
  response.headers.add("Paddock-Refusal", "not-recorded");
  response.headers.add("x-should-retry", "false");
  return response;
}

}  // namespace

std::string latest_input(const Dialect& dialect, const store::RequestParts& request) {
  Strings pieces;
  for (const std::string_view message : std::views::reverse(request.messages)) {
    const JsonArray parts = dialect.transcribe(message);
    if (std::ranges::any_of(parts,
                            [](const Json& part) { return text_of(part, "role") == "assistant"; }))
      break;
    for (const Json& part : std::views::reverse(parts)) {
      if (text_of(part, "role") != "system") pieces.push_back(masked(text_of(part, "text")));
    }
  }
  std::erase(pieces, "");
  std::ranges::reverse(pieces);
  return join(pieces, "\n");
}

Task<http::Response> Playback::handle(http::Request request) {
  const policy::Endpoint endpoint{request.destination.host, request.destination.port};
  if (recording_.sandbox.empty() || !policy::is_model_host(context_.profile, endpoint))
    co_return co_await next_.handle(std::move(request));
  const Route route = route_of(request, context_.profile.llm);
  if (route.operation != Operation::Generate && route.operation != Operation::Compact)
    co_return refusal(nullptr, "a replay has only the recorded turns");
  while (busy_) co_await freed_.wait();
  busy_ = true;
  const Cleanup free([this] {
    busy_ = false;
    freed_.notify();
  });
  auto response = co_await answer(request, route);
  co_return response ? std::move(*response) : refusal(route.dialect, response.error().message);
}

Task<Status> Playback::read_ahead() {
  store::Store& store = context_.timeline.store();
  if (!used_before_) {
    CO_ASSIGN(const auto steps, co_await store.call(store::replay_steps, context_.payer.sandbox));
    std::set<std::int64_t>& used = used_before_.emplace();
    for (const events::ReplayTurn& step : steps) used.insert(step.turn);
  }
  while (waiting_.size() < window && recording_.after < recording_.last) {
    const std::int64_t one = 1;
    CO_ASSIGN(auto turns,
              co_await store.call(store::list_turns, recording_.sandbox, recording_.after, one));
    if (turns.empty()) co_return fail("the recording has been deleted");
    const std::int64_t number = turns[0].number;
    if (number <= recording_.last && used_before_ && !used_before_->contains(number)) {
      CO_ASSIGN(std::string sent,
                co_await store.call(store::request_of_turn, recording_.sandbox, number));
      waiting_.push_back({std::move(turns[0]), std::move(sent)});
    }
    recording_.after = number;
  }
  co_return done;
}

std::list<Playback::Recorded>::iterator Playback::best_for(const Route& route,
                                                           const Question& asked) {
  auto best = waiting_.end();
  int highest = 1;
  for (auto one = waiting_.begin(); one != waiting_.end(); ++one) {
    if (one->turn.facts.dialect != route.dialect->name()) continue;
    std::optional<Question>& question = one->question;
    if (!question) {
      const auto parsed = route.dialect->parse_request(route.path, one->request);
      const store::RequestParts parts = parsed ? parsed->parts : store::RequestParts();
      question = Question{one->turn.facts.model, parts.messages.size(),
                          latest_input(*route.dialect, parts)};
      one->request = std::string();
    }
    const Question& known = *question;
    // A later turn that had the same input, such as a tool's "ok", does not come before its time.
    const bool is_in_place = known.messages == asked.messages;
    const int score = (known.model == asked.model ? 4 : 0) + (is_in_place ? 3 : 0) +
                      (known.input == asked.input ? 2 : 0);
    if (score <= highest) continue;
    highest = score;
    best = one;
  }
  return best;
}

Task<Result<http::Response>> Playback::answer(http::Request& request, const Route& route) {
  CO_ASSIGN(const std::string body,
            co_await http::read_whole(request.body.get(), 2 * route.dialect->max_request_bytes()));
  CO_TRY(co_await read_ahead());
  std::optional<events::ReplayTurn> step;
  const auto work = [&]() -> Result<http::Response> {
    ASSIGN(const ModelRequest parsed, route.dialect->parse_request(route.path, body));
    const Question asked{parsed.model, parsed.parts.messages.size(),
                         latest_input(*route.dialect, parsed.parts)};
    const auto best = best_for(route, asked);
    if (best == waiting_.end()) {
      step = events::ReplayTurn{.got = where_it_differs(asked.input, "")};
      return fail("the recorded run has no more turns for this request");
    }
    const Recorded found = std::move(*best);
    waiting_.erase(best);
    Question known = found.question.value_or(Question());
    std::string got = asked.input;
    if (known.model != asked.model)
      std::tie(known.input, got) = std::pair(known.model, asked.model);
    step = events::ReplayTurn{.turn = found.turn.number, .same = known.input == got};
    if (!step->same) {
      step->expected = where_it_differs(known.input, got);
      step->got = where_it_differs(got, known.input);
    }
    return render_reply(found.turn, request, body);
  };
  auto response = co_await context_.workers.run(work);
  if (step) {
    const events::Entry event = events::replay_turn(*step);
    CO_TRY(co_await context_.timeline.record(event));
  }
  co_return response;
}

}  // namespace paddock::llmproxy
