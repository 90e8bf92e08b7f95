#include "cli/prompt.h"

#include <termios.h>
#include <unistd.h>

#include <algorithm>

#include "cli/approval_text.h"
#include "cli/output.h"

namespace paddock::cli {
namespace {

// Long enough for the terminal to have answered whatever the agent last asked it.
constexpr Duration settling_time = 250ms;

// Ends a sequence that the agent left open, then undoes what could hide or garble the text:
// synchronised output, margins, wrapping, character sets, attributes and colours.
constexpr std::string_view plain_state =
    "\x18\x1b\\\x1b[?2026l\x1b[?69l\x1b[?6l\x1b[r\x1b[?7h\x1b[4l\x1b(B\x0f\x1b[0m"
    "\x1b]110\x1b\\\x1b]111\x1b\\";

// Only what the agent cannot go on without rings the bell.
void top_line(const std::string& news, bool rings) {
  const std::string text = "paddock: " + news;
  const std::int64_t columns = Terminal::size().columns;
  const std::string line = shorten(printable(text), std::max<std::int64_t>(columns, 40) - 4);
  ignore(write_all(STDOUT_FILENO, fmt::format("{}\x1b"
                                              "7\x1b[H\x1b[0;7m{}\x1b[K\x1b"
                                              "8",
                                              rings ? "\a" : "", line)));
}

void banner(const std::string& news, bool rings) {
  top_line("press Ctrl-] - " + news, rings);
}

}  // namespace

std::optional<size_t> find_prompt_key(std::string_view input) {
  // As a control character, and in the two extended keyboard protocols.
  const size_t at =
      std::min({input.find('\x1d'), input.find("\x1b[93;5u"), input.find("\x1b[27;5;93~")});
  if (at == std::string_view::npos) return std::nullopt;
  return at;
}

// A banner is soon drawn over, so it comes with each wait. A line stays, and is said once.
void Prompt::tell_of_delay(const std::string& why, bool as_banner) {
  if (why.empty() && !as_banner) return;
  if (std::exchange(delay_, why) == why || why.empty()) return;
  if (!as_banner) say(why);
  if (as_banner && !open_) top_line(why, false);
}

void Prompt::update(const std::string& frame, bool as_banner) {
  const auto state = contract::parse<contract::Attention>(frame);
  if (!state) return;
  const auto tell = [&](const std::string& news, const std::string& how) {
    if (!as_banner) say(fmt::format("{}\n  {}", news, how));
    if (as_banner && !open_) banner(news, true);
  };
  if (as_banner) {
    const auto news = suggestions_.take_state(*state);
    if (news && !open_) banner(*news, false);
  }
  tell_of_delay(state->delay.value_or(""), as_banner);
  std::set<std::string> waiting;
  for (const contract::Waiting& approval : state->approvals) {
    const std::string& id = approval.id;
    waiting.insert(id);
    if (told_.contains(id)) continue;
    tell("waiting for approval: " + approval.summary,
         fmt::format("see `paddock approvals`, then `paddock approve {0}` or `paddock deny {0}`",
                     id));
  }
  told_ = std::move(waiting);
  const std::string frozen = state->frozen.value_or("");
  if (std::exchange(frozen_, frozen) != frozen && !frozen.empty()) {
    tell("the jail is frozen: " + frozen,
         fmt::format("go on with `paddock thaw {0}`, or end it with `paddock stop {0}`",
                     state->sandbox));
  }
  wanted_ = !told_.empty() || !frozen_.empty();
}

void Prompt::notice_input(std::string_view input) {
  if (const auto news = suggestions_.take_input(input)) banner(*news, false);
}

Task<> Prompt::wait_until_closed() {
  while (open_) co_await closed_.wait();
}

Task<> Prompt::show(std::string text) {
  const auto write = [&] { return write_all(STDOUT_FILENO, replace_all(text, "\n", "\r\n")); };
  ignore(co_await writer_->run(write));
}

Task<> Prompt::run(ReadKeys read_keys, Workers& writer, std::function<bool()> is_writing,
                   const Terminal& terminal) {
  open_ = true;
  read_keys_ = std::move(read_keys);
  writer_ = &writer;
  while (is_writing()) co_await sleep_for(5ms);
  const bool on_alternate_screen = terminal.is_on_alternate_screen();
  // The ordinary screen scrolls, so a long call can be read whole.
  co_await show(fmt::format(
      "\x18\x1b\\{}{}\x1b[999;1H\n\n\x1b[7m Paddock \x1b[0m The agent's output is on hold.\n",
      on_alternate_screen ? "\x1b[?1049l" : "", plain_state));
  // A host waits only for moments, so it comes first.
  const Suggestions::Dialog dialog{std::bind_front(&Prompt::show, this),
                                   std::bind_front(&Prompt::choose, this)};
  co_await suggestions_.converse(dialog);
  co_await converse();
  co_await show(on_alternate_screen ? "\n\x1b[?1049h" : "\n");
  open_ = false;
  closed_.notify();
}

// A choice is a line. What the terminal sends by itself comes in escape sequences, which are
// dropped.
Task<std::optional<std::string>> Prompt::choose(Strings choices, std::string help) {
  co_await sleep_for(settling_time);
  tcflush(STDIN_FILENO, TCIFLUSH);
  co_await show(help + "\nType a letter and Enter, or just Enter to leave it: ");
  std::string line;
  for (;;) {
    std::string keys = co_await read_keys_();
    // Enter, where the agent has turned an extended keyboard protocol on.
    if (keys == "\x1b[13u") keys = "\r";
    if (keys.empty() || keys == "\x1b" || keys == "\x1b[27u") co_return std::nullopt;
    if (contains(keys, "\x1b")) continue;
    for (const char key : keys) {
      if (key == '\x03') co_return std::nullopt;
      if (key == '\r' || key == '\n') {
        co_await show("\n");
        if (line.empty() || contains(choices, lower(line))) co_return lower(line);
        line.clear();
        co_await show(fmt::format("Type {}: ", join(choices, ", ")));
      } else if ((key == '\x7f' || key == '\b') && !line.empty()) {
        line.pop_back();
        co_await show("\b \b");
      } else if (is_word({&key, 1}, "") && line.size() < 16) {
        line += key;
        co_await show(line.substr(line.size() - 1));
      }
    }
  }
}

// False if the user wants to leave the prompt.
Task<bool> Prompt::ask_about(contract::Approval approval) {
  const std::string shown = render_approval(approval);
  co_await show("\n" + shown);
  if (const auto lines = std::ranges::count(shown, '\n'); lines > 20 || shown.size() > 1600) {
    co_await show(fmt::format("  That was {} lines and {} bytes; scroll up to read all of it.\n",
                              lines, shown.size()));
  }
  const bool may_approve = approval.may_approve.value_or(false);
  const Strings choices = may_approve ? Strings{"y", "s", "a", "n"} : Strings{"n"};
  const std::string help =
      may_approve ? "y: allow once   s: allow in this sandbox   a: always allow   n: deny"
                  : "n: deny   (only an approver of this service can allow it)";
  const std::optional<std::string> choice = co_await choose(choices, help);
  if (!choice || choice->empty()) co_return choice.has_value();
  const StringMap scopes{{"y", "once"}, {"s", "sandbox"}, {"a", "always"}, {"n", "once"}};
  const contract::Answer answer{.scope = scopes.at(*choice), .via = "terminal"};
  const bool denies = *choice == "n";
  const auto& route = denies ? routes::deny : routes::approve;
  const auto reply = co_await client_.call(route(approval.id, answer));
  std::string outcome = denies ? "Denied." : "Allowed.";
  if (!reply) outcome = printable(reply.error().message);
  if (reply && !reply->note.empty()) outcome = printable("Allowed, but " + reply->note + ".");
  co_await show(outcome + "\n");
  co_return true;
}

Task<> Prompt::converse() {
  const contract::ApprovalsQuery own{sandbox_};
  const auto listing = co_await client_.call(routes::list_approvals(own));
  if (!listing) {
    co_await show(printable(listing.error().message) + "\n");
    co_return;
  }
  if (!frozen_.empty()) {
    const Strings choices{"t", "k"};
    co_await show(fmt::format("\nThe jail is frozen: {}.\n", printable(frozen_)));
    const std::optional<std::string> choice = co_await choose(choices, "t: thaw it   k: kill it");
    if (!choice || choice->empty()) co_return;
    const bool thaws = *choice == "t";
    const auto invocation = thaws ? routes::thaw_sandbox(sandbox_) : routes::stop_sandbox(sandbox_);
    const auto reply = co_await client_.call(invocation);
    if (!reply) co_await show(printable(reply.error().message) + "\n");
    if (!thaws) co_return;
  }
  for (const contract::Approval& approval : listing->approvals) {
    const bool goes_on = co_await ask_about(approval);
    if (!goes_on) break;
  }
}

}  // namespace paddock::cli
