#include "cli/change_text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/latest.h"
#include "cli/output.h"
#include "cli/question.h"
#include "cli/render.h"

namespace paddock::cli {
namespace {

struct UndoOptions {
  std::string name;
  contract::Undo request;
};

std::string describe_move(const contract::MovedRef& ref) {
  constexpr size_t short_id = 8;
  const auto shortened = [](const std::string& id) {
    return id.starts_with("ref:") ? id : id.substr(0, short_id);
  };
  if (ref.fate == "kept") return "stays as it is";
  if (!ref.wanted) return fmt::format("is new, at {}", shortened(ref.now.value_or("")));
  if (!ref.now) return fmt::format("was deleted at {}", shortened(*ref.wanted));
  return fmt::format("moved from {} to {}", shortened(*ref.wanted), shortened(*ref.now));
}

void say_refs(const contract::Undone& undone, std::string_view fate, std::string_view heading) {
  constexpr size_t most = 20;
  size_t count = 0;
  for (const contract::MovedRef& ref : undone.refs) {
    if (ref.fate != fate || ++count > most) continue;
    const bool is_the_projects = ref.repository == ".git" || ref.repository.starts_with('/');
    const std::string place = is_the_projects ? "" : " in " + ref.repository;
    say(fmt::format("{}: {}{} {}", heading, ref.name, place, describe_move(ref)));
    if (ref.moves > std::ssize(ref.log))
      say(fmt::format("    after {} more", ref.moves - std::ssize(ref.log)));
    for (const std::string& line : ref.log) say("    " + line);
  }
  if (count > most) say(fmt::format("{}: and {} more refs", heading, count - most));
}

// Each is named, however many there are, since any of them may be the user's work.
void say_conflicts(const contract::Undone& undone) {
  if (undone.conflicts.empty()) return;
  const std::string others = undone.company.empty() ? "you" : "you, " + join(undone.company, ", ");
  say(fmt::format("both the agent and {} may have changed these: {}", others,
                  join(undone.conflicts, ", ")));
  say_refs(undone, "conflict", "by either");
}

// False if nothing is to be undone.
bool ask_about_conflicts(const contract::Undone& undone, contract::Undo& request) {
  if (!can_ask()) return false;
  const char answer = ask("[k]eep those and undo the rest, [u]ndo them too, or do [N]othing?");
  request.keep = answer == 'k';
  if (answer == 'u') request.confirmed = undone.conflicts;
  return answer == 'k' || answer == 'u';
}

void say_outcome(const contract::Undone& undone, const UndoOptions& options) {
  print_changed_files(undone.files);
  say_refs(undone, "restored", options.request.dry_run ? "to take back" : "taken back");
  say_paths("left as they are, since they are not the agent's changes", undone.kept);
  say_paths("changed too, but left out of checkpoints", undone.left_out);
  say_paths("left under their new names, since no checkpoint has their old ones", undone.moved);
  say_refs(undone, "kept", "not the agent's");
  for (const std::string& notice : undone.notices) say(notice);
  if (!undone.exact) say("files were changing when that checkpoint was taken, so it is inexact");
  if (undone.saved) {
    say(fmt::format("back at {}; `paddock undo {} --to {}` reverses this", undone.to, options.name,
                    *undone.saved));
  } else if (!options.request.dry_run && undone.refused.empty()) {
    const bool is_all_back =
        undone.left_out.empty() && undone.moved.empty() && undone.conflicts.empty();
    say(is_all_back ? "there is nothing to undo" : "nothing was undone");
  }
}

Outcome undo_changes(Client& client, const UndoOptions& options) {
  contract::Undo request = options.request;
  for (bool is_first = true;; is_first = false) {
    CO_ASSIGN(const auto undone, co_await client.call(routes::undo(options.name, request)));
    if (undone.prompt && is_first) say(fmt::format("the prompt was: {}", *undone.prompt));
    const bool is_stopped =
        !undone.conflicts.empty() && !undone.saved && !request.force && !request.keep;
    if (is_first || is_stopped) say_conflicts(undone);
    if (!is_stopped || request.dry_run) {
      say_outcome(undone, options);
      co_return !is_stopped && undone.refused.empty() ? 0 : 1;
    }
    // The answer is about this point, whatever the agent is asked meanwhile.
    request.to = undone.to;
    request.prompt = false;
    if (ask_about_conflicts(undone, request)) continue;
    say("nothing was undone; --keep leaves those and undoes the rest, and with --force they are "
        "saved in a checkpoint and undone too");
    co_return 1;
  }
}

}  // namespace

Command undo_command() {
  const auto options = std::make_shared<UndoOptions>();
  contract::Undo& request = options->request;
  return {
      .name = "undo",
      .summary = "Take back what an agent did to the files",
      .parameters =
          {sandbox_argument(&options->name),
           Parameter{"--prompt", &request.prompt, "Only its last prompt; it may be running"},
           Parameter{"--to", &request.to, "A turn or a checkpoint (default: before its last run)"}
               .takes("POINT"),
           Parameter{"paths", &request.paths, "Only these"}.offers(Offer::Files),
           Parameter{"--keep", &request.keep, "Leave what somebody else may have changed too"},
           overwrite_flag(&request.force), dry_run_flag(&request.dry_run)},
      .action = with_sandbox(undo_changes, options, &options->name,
                             {.operands = &request.paths, .is_operand = is_path_operand})};
}

}  // namespace paddock::cli
