#include "workspace/apply.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "base/crypto.h"
#include "base/files.h"
#include "base/spool.h"
#include "cli/apply_branch.h"
#include "cli/change_text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/fill.h"
#include "cli/latest.h"
#include "cli/output.h"
#include "cli/question.h"
#include "secrets/restoration.h"
#include "workspace/changes.h"
#include "workspace/coverage.h"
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
    if (start == offsets.end() || !change.after) return fail("it was not downloaded");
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
    if (path.empty() ||
        std::ranges::any_of(offers, [&](const auto& one) { return is_within(one.path, path); }))
      continue;
    if (is_within_any(path, offered.left_out))
      return fail("{} cannot be applied, since checkpoints leave it out", printable(path));
    return fail("the copy has no change at {}", printable(path));
  }
  return offers;
}

// Half of a rename leaves the project with both names, or with neither.
void say_split_renames(const contract::Offered& offered,
                       const std::vector<workspace::Offer>& chosen) {
  std::set<std::string> paths;
  for (const workspace::Offer& offer : chosen) paths.insert(offer.path);
  // Empty for what its content does not tell apart.
  const auto hash_of = [](const std::optional<contract::Node>& node) {
    return node && node->type == "file" && node->size > 0 ? node->hash : "";
  };
  StringMap deleted;  // by hash
  for (const contract::OfferedFile& file : offered.files) {
    if (!hash_of(file.first).empty() && !file.after) deleted[hash_of(file.first)] = file.path;
  }
  Strings renames;
  for (const contract::OfferedFile& file : offered.files) {
    if (file.first) continue;
    const auto former = deleted.find(hash_of(file.after));
    if (former != deleted.end() && paths.contains(former->second) != paths.contains(file.path))
      renames.push_back(fmt::format("{} to {}", former->second, file.path));
  }
  say_paths("you have named only one side of these renames", renames);
}

void print_plan(const workspace::ApplyPlan& plan, const std::set<std::string>& left) {
  std::vector<contract::ChangedFile> files;
  for (const Change& change : workspace::of_files(plan.changes)) {
    if (!left.contains(change.path)) files.push_back(workspace::describe(change));
  }
  print_changed_files(files);
}

struct ApplyOptions {
  std::string name;
  std::string project;
  std::string branch;
  Strings paths;
  bool force = false;
  bool dry_run = false;
};

bool may_go_ahead(const workspace::ApplyPlan& plan, const ApplyOptions& options) {
  if (plan.blocked.empty() && (plan.conflicts.empty() || options.force)) return true;
  say_paths("in the project, a link or a file is on the way to these", plan.blocked);
  say_paths("you have changed these too", plan.conflicts);
  if (plan.blocked.empty() && !options.dry_run &&
      agrees("Apply, and keep your versions as NAME.before-apply?"))
    return true;
  say(plan.blocked.empty() ? "nothing was applied; name other paths, or use --force, which keeps "
                             "your versions beside the new ones"
                           : "nothing was applied; name other paths");
  return false;
}

void say_what_is_not_applied(const contract::Offered& offered, const workspace::ApplyPlan& plan,
                             const ApplyOptions& options) {
  if (offered.git_changed && options.paths.empty()) {
    say(
        fmt::format("the copy's .git has changed, and is not applied; to have its commits as "
                    "commits, use `paddock apply {} --branch BRANCH`",
                    options.name));
  }
  say_paths("not applied again without --force, since you have changed them afterwards", plan.kept);
  say_paths("not applied, since checkpoints leave them out", offered.left_out);
  for (const std::string& notice : offered.notices) say(notice);
  if (!offered.exact) say("the copy's files were changing, so this may be half of an edit");
  if (plan.changes.empty()) say("there is nothing to apply");
}

// The daemon remembers what was applied to each file of each project, under this name.
std::string note_name(const std::string& root, const std::string& path) {
  return hex(sha256({join_path(root, path)})).substr(0, 32);
}

Task<Status> recall_applied(Client& client, std::string sandbox, std::string root,
                            std::vector<workspace::Offer>& offers) {
  const contract::Applied nothing_new;
  CO_ASSIGN(contract::Applied noted,
            co_await client.call(routes::note_applied(sandbox, nothing_new)));
  for (workspace::Offer& offer : offers)
    offer.applied = noted.versions[note_name(root, offer.path)];
  co_return done;
}

Task<Status> remember_applied(Client& client, std::string sandbox, std::string root,
                              const std::vector<workspace::Offer>& offers,
                              const std::set<std::string>& left) {
  constexpr size_t most_in_a_request = 100'000;
  contract::Applied news;
  for (const workspace::Offer& offer : offers) {
    const std::string version = workspace::version_of(offer.after);
    if (version != offer.applied && !left.contains(offer.path))
      news.versions[note_name(root, offer.path)] = version;
    if (news.versions.size() < (&offer == &offers.back() ? 1 : most_in_a_request)) continue;
    const auto noted = co_await client.call(routes::note_applied(sandbox, news));
    if (!noted)
      co_return noted.error().within("the files are applied, but that could not be noted");
    news.versions.clear();
  }
  co_return done;
}

// A folder takes what is in it along.
Status set_conflicts_aside(const std::string& root, const Strings& conflicts,
                           const std::set<std::string>& left) {
  const std::set<std::string> paths(conflicts.begin(), conflicts.end());
  for (const std::string& path : paths) {
    if (left.contains(path)) continue;
    ASSIGN(const std::string aside, workspace::set_aside(root, path));
    if (!aside.empty()) say("your version is now " + printable(aside));
  }
  return done;
}

Outcome apply_files(Client& client, const ApplyOptions& options, std::string root,
                    std::shared_ptr<const secrets::Masker> masker,
                    const workspace::IsLeftover& is_leftover) {
  const contract::DryRun request{options.dry_run};
  CO_ASSIGN(const auto offered, co_await client.call(routes::offer_changes(options.name, request)));
  CO_ASSIGN(auto offers, choose(offered, options.paths));
  CO_TRY(co_await recall_applied(client, options.name, root, offers));
  const mode_t mask = umask(077);
  umask(mask);
  CO_ASSIGN(workspace::ApplyPlan plan,
            workspace::plan_apply(root, offers, mask, masker.get(), options.force, is_leftover));
  if (options.dry_run) print_plan(plan, {});
  say_split_renames(offered, offers);
  if (!may_go_ahead(plan, options)) co_return 1;
  say_what_is_not_applied(offered, plan, options);
  if (options.dry_run) co_return 0;

  Download files;
  if (!plan.changes.empty()) {
    CO_ASSIGN(files, co_await download(client, options.name, offered.checkpoint, plan.changes));
  }
  // This spares each file that the user has saved since the plan was made.
  secrets::Restoration restoration(masker, home_folder(), root,
                                   std::bind_front(&Download::fetch, &files));
  CO_TRY(restoration.prepare(plan.changes));
  CO_TRY(set_conflicts_aside(root, plan.conflicts, restoration.left));
  const Status written = restoration.write(plan.changes);
  if (written) print_plan(plan, restoration.left);
  for (const std::string& notice : restoration.notices) say(notice);
  if (!written) co_return written.error();
  CO_TRY(co_await remember_applied(client, options.name, root, offers, restoration.left));
  co_return restoration.left.empty() ? 0 : 1;
}

Outcome apply_copy(Client& client, const ApplyOptions& options) {
  CO_ASSIGN(const auto sandbox, co_await client.call(routes::get_sandbox(options.name)));
  const auto root = real_path(options.project.empty() ? sandbox.project : options.project);
  if (!root) co_return fail("{}; name the folder with --project", root.error().message);
  if (!is_folder(*root) || *root == "/")
    co_return fail("{} is no project; name one with --project", *root);
  CO_ASSIGN(const policy::Profile profile, policy::combine(sandbox.profile));
  const auto masker = masker_of_copies(profile, *root);
  const workspace::Scope scope{.root = *root,
                               .exclude = profile.checkpoints.unwanted(),
                               .rebuildable = profile.checkpoints.rebuildable()};
  const workspace::IsLeftover is_leftover = std::bind_front(workspace::is_leftover, scope);
  if (options.branch.empty())
    co_return co_await apply_files(client, options, *root, masker, is_leftover);
  if (!options.paths.empty()) co_return fail("--branch brings whole commits, and takes no paths");
  const BranchRequest request{options.name,  *root,           options.branch,
                              options.force, options.dry_run, masker};
  co_return co_await apply_to_branch(client, request);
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
                         Parameter{"--branch", &options->branch,
                                   "Put its commits on this branch, and leave your files alone"}
                             .takes("BRANCH")
                             .not_empty(),
                         Parameter{"paths", &options->paths, "Only these"}.offers(Offer::Files),
                         overwrite_flag(&options->force), dry_run_flag(&options->dry_run)},
          .action = with_sandbox(apply_copy, options, &options->name,
                                 {.operands = &options->paths, .is_operand = is_path_operand})};
}

}  // namespace paddock::cli
