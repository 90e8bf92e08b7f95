#include <unistd.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/latest.h"
#include "cli/output.h"
#include "cli/render.h"
#include "cli/transcript.h"

namespace paddock::cli {
namespace {

struct HistoryOptions {
  std::string name;
  std::optional<std::string> search;
  std::int64_t thread = 0;
  std::int64_t request_of_turn = 0;
  bool full = false;
  bool json = false;
  bool markdown = false;
};

Outcome print_request(Client& client, const HistoryOptions& options) {
  CO_ASSIGN(const http::Response response,
            co_await client.send(routes::get_turn_request(options.name, options.request_of_turn)));
  CO_ASSIGN(const std::string body, co_await http::read_whole(response.body.get(), 1024 * mib));
  print(isatty(STDOUT_FILENO) != 0 ? printable(body, "\n\t") + "\n" : body);
  co_return 0;
}

Outcome print_matches(Client& client, const HistoryOptions& options) {
  contract::Search query{{}, options.search.value_or("")};
  bool found = false;
  for (;;) {
    const auto invocation =
        options.name.empty() ? routes::search(query) : routes::search_sandbox(options.name, query);
    CO_ASSIGN(const auto page, co_await client.call(invocation));
    if (page.matches.empty()) break;
    for (const contract::Match& match : page.matches) {
      print(options.json ? render_json(match) : render_match(match));
      query.after = match.id;
      found = true;
    }
  }
  if (!found && !options.json) say("no message has all of these words");
  co_return 0;
}

Transcript::Style style_of(const HistoryOptions& options) {
  if (options.markdown) return Transcript::Style::Markdown;
  return options.full ? Transcript::Style::Full : Transcript::Style::Brief;
}

Outcome print_turns(Client& client, const HistoryOptions& options) {
  contract::Threads overview;
  if (!options.json) {
    CO_ASSIGN(overview, co_await client.call(routes::list_threads(options.name)));
  }
  Transcript transcript(style_of(options), overview.threads);
  std::int64_t after = 0;
  for (;;) {
    const contract::TurnsQuery query{{after}, options.thread};
    CO_ASSIGN(const auto page, co_await client.call(routes::list_turns(options.name, query)));
    if (page.turns.empty()) break;
    std::string text = after == 0 && !options.json ? transcript.opening(options.name) : "";
    for (const contract::Turn& turn : page.turns) {
      text += options.json ? render_json(turn) : transcript.add(turn);
      after = turn.id;
    }
    print(text);
  }
  if (after == 0 && options.thread > 0) {
    co_return fail(Fault::NotFound, "{0} has no thread {1}; `paddock history {0}` lists them",
                   options.name, options.thread);
  }
  if (options.json) co_return 0;
  if (after > 0) {
    print(transcript.closing());
  } else if (overview.forgotten_turns > 0) {
    say(fmt::format("the history of {} has been deleted", options.name));
  } else {
    say(fmt::format("{} has no turns yet", options.name));
  }
  co_return 0;
}

Outcome show_history(Client& client, const HistoryOptions& given) {
  if (given.search) co_return co_await print_matches(client, given);
  HistoryOptions options = given;
  if (options.name.empty()) {
    CO_ASSIGN(options.name, co_await latest_here(client));
  }
  if (options.request_of_turn > 0) co_return co_await print_request(client, options);
  co_return co_await print_turns(client, options);
}

}  // namespace

Command history_command() {
  const auto options = std::make_shared<HistoryOptions>();
  return {.name = "history",
          .summary = "Show a sandbox's conversations, or search all of them",
          .detail = "They come with threads, tool calls and cost.",
          .parameters = {sandbox_argument(&options->name),
                         Parameter{"--full", &options->full, "Do not shorten long messages"},
                         Parameter{"--thread", &options->thread, "Show only this thread"}
                             .takes("N")
                             .counted_from_one(),
                         json_flag(&options->json),
                         Parameter{"--markdown", &options->markdown,
                                   "Print Markdown, with nothing shortened"}
                             .excludes("--json"),
                         Parameter{"--request", &options->request_of_turn,
                                   "Print one turn's request as it was sent"}
                             .takes("TURN")
                             .counted_from_one()
                             .excludes("--thread --markdown"),
                         Parameter{"--search", &options->search,
                                   "Find the messages with all of these words"}
                             .takes("WORDS")
                             .excludes("--thread --markdown --request")
                             .detailed("Without a name, it looks in all of your sandboxes.")},
          .action = with_daemon(show_history, options)};
}

}  // namespace paddock::cli
