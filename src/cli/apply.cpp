#include "workspace/apply.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "base/files.h"
#include "base/spool.h"
#include "cli/change_text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/fill.h"
#include "cli/latest.h"
#include "cli/output.h"
#include "secrets/restoration.h"
#include "workspace/changes.h"
#include "workspace/restore.h"

namespace paddock::cli {
namespace {

using workspace::Change;

// The new files, one after another. Nothing is written until all are here.
struct Download {
  Fd file;
  std::map<std::string, std::uint64_t> offsets;

  Status fetch(const Change& change, const workspace::Sink& sink) const {
    const auto start = offsets.find(change.path);
    if (start == offsets.end() || !change.after) return fail("it has just changed; try again");
    for (std::uint64_t at = 0; at < change.after->size; at += mib) {
      ASSIGN(const std::string piece,
             read_part(file.get(), start->second + at,
                       std::min<std::uint64_t>(change.after->size - at, mib)));
      TRY(sink(piece));
    }
    return done;
  }
};

Task<Result<Download>> download(Client& client, const std::string& name,
                                const std::string& checkpoint, const std::vector<Change>& changes) {
  Download got;
  CO_ASSIGN(got.file, make_spool(client.is_service() ? "/var/tmp" : client.state_path()));
  Strings paths;
  std::uint64_t missing = 0;
  for (const Change& change : workspace::of_files(changes)) {
    if (!change.after) continue;
    paths.push_back(change.path);
    got.offsets[change.path] = missing;
    missing += change.after->size;
  }
  const contract::Contents request{checkpoint, paths};
  CO_ASSIGN(const http::Response reply, co_await client.send(routes::read_contents(name, request)));
  while (reply.body) {
    CO_ASSIGN(const std::string_view piece, co_await reply.body->read());
    if (piece.empty()) break;
    CO_TRY(write_all(got.file.get(), piece));
    missing -= piece.size();
  }
  if (missing != 0) co_return fail("the daemon did not send the files whole");
  co_return got;
}

Result<std::vector<workspace::Offer>> choose(const contract::Offered& offered,
                                             const Strings& typed) {
  ASSIGN(const Strings paths, workspace::tidy_paths(typed));
  std::vector<workspace::Offer> offers;
  for (const contract::OfferedFile& file : offered.files) {
    if (workspace::is_chosen(file.path, paths)) offers.push_back(workspace::Offer::decode(file));
  }
  for (const std::string& path : paths) {
    if (!path.empty() &&
        std::ranges::none_of(offers, [&](const auto& one) { return is_within(one.path, path); }))
      return fail("the copy has no change at {}", printable(path));
  }
  return offers;
}

void print_plan(const workspace::ApplyPlan& plan) {
  std::vector<contract::ChangedFile> files;
  for (const Change& change : workspace::of_files(plan.changes))
    files.push_back(workspace::describe(change));
  print_changed_files(files);
}

bool objects_to(const workspace::ApplyPlan& plan, bool force) {
  if (plan.blocked.empty() && (plan.conflicts.empty() || force)) return false;
  say_paths("in the project, a link or a file is on the way to these", plan.blocked);
  say_paths("you have changed these too", plan.conflicts);
  say(plan.blocked.empty() ? "nothing was applied; name other paths, or use --force, which keeps "
                             "your versions beside the new ones"
                           : "nothing was applied; name other paths");
  return true;
}

struct ApplyOptions {
  std::string name;
  std::string project;
  Strings paths;
  bool force = false;
  bool dry_run = false;
};

Outcome apply_copy(Client& client, const ApplyOptions& options) {
  CO_ASSIGN(const auto sandbox, co_await client.call(routes::get_sandbox(options.name)));
  const auto root = real_path(options.project.empty() ? sandbox.project : options.project);
  if (!root) co_return fail("{}; name the folder with --project", root.error().message);
  if (!is_folder(*root) || *root == "/")
    co_return fail("{} is no project; name one with --project", *root);
  const contract::DryRun request{options.dry_run};
  CO_ASSIGN(const auto offered, co_await client.call(routes::offer_changes(options.name, request)));
  CO_ASSIGN(const auto offers, choose(offered, options.paths));
  const mode_t mask = umask(077);
  umask(mask);
  CO_ASSIGN(const policy::Profile profile, policy::combine(sandbox.profile));
  const auto masker = masker_of_copies(profile, *root);
  CO_ASSIGN(workspace::ApplyPlan plan, workspace::plan_apply(*root, offers, mask, masker.get()));
  if (options.dry_run) print_plan(plan);
  if (objects_to(plan, options.force)) co_return 1;
  if (offered.git_changed && options.paths.empty())
    say("the copy's .git has changed, and is not applied: its commits arrive as plain edits");
  say_paths("not applied, since checkpoints leave them out", offered.left_out);
  if (!offered.exact) say("the copy's files were changing, so this may be half of an edit");
  if (plan.changes.empty()) say("there is nothing to apply");
  if (options.dry_run || plan.changes.empty()) co_return 0;

  CO_ASSIGN(const Download files,
            co_await download(client, options.name, offered.checkpoint, plan.changes));
  // The user may have saved a file meanwhile.
  CO_ASSIGN(plan, workspace::plan_apply(*root, offers, mask, masker.get()));
  if (objects_to(plan, options.force)) co_return 1;
  secrets::Restoration restoration(masker, home_folder(), *root,
                                   std::bind_front(&Download::fetch, &files));
  CO_TRY(restoration.prepare(plan.changes));
  for (const std::string& path : plan.conflicts) {
    if (restoration.left.contains(path)) continue;
    CO_ASSIGN(const std::string aside, workspace::set_aside(*root, path));
    if (!aside.empty()) say("your version is now " + printable(aside));
  }
  CO_TRY(restoration.write(plan.changes));
  print_plan(plan);
  for (const std::string& notice : restoration.notices) say(notice);
  co_return restoration.left.empty() ? 0 : 1;
}

}  // namespace

Command apply_command() {
  const auto options = std::make_shared<ApplyOptions>();
  return {.name = "apply",
          .summary = "Bring a copy's changes into the project",
          .parameters = {sandbox_argument(&options->name),
                         Parameter{"--project", &options->project,
                                   "The folder to change (default: its project)"}
                             .offers(Offer::Folders),
                         Parameter{"paths", &options->paths, "Only these"}.offers(Offer::Files),
                         overwrite_flag(&options->force), dry_run_flag(&options->dry_run)},
          .action = with_sandbox(apply_copy, options, &options->name,
                                 {.operands = &options->paths, .is_operand = is_path_operand})};
}

}  // namespace paddock::cli
