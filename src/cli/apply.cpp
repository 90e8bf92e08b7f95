#include "cli/apply_branch.h"
#include "cli/change_text.h"
#include "cli/commands.h"
#include "cli/delivery.h"
#include "cli/latest.h"
#include "cli/output.h"
#include "cli/question.h"

namespace paddock::cli {
namespace {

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

Outcome apply_files(Client& client, const ApplyOptions& options, const Destination& destination) {
  const DeliveryTerms terms{options.paths, options.force, options.dry_run};
  CO_ASSIGN(Delivery delivery, co_await plan_delivery(client, destination, terms));
  if (options.dry_run) print_changed_files(delivery.files());
  say_split_renames(delivery.offered, delivery.offers);
  if (!may_go_ahead(delivery.plan, options)) co_return 1;
  say_what_is_not_applied(delivery.offered, delivery.plan, options);
  if (options.dry_run) co_return 0;

  const Status delivered = co_await deliver(client, destination, delivery);
  if (delivery.is_written) print_changed_files(delivery.files());
  for (const std::string& notice : delivery.notices) say(notice);
  if (!delivered) co_return delivered.error();
  co_return delivery.left.empty() ? 0 : 1;
}

Outcome apply_copy(Client& client, const ApplyOptions& options) {
  CO_ASSIGN(const Destination destination,
            co_await find_destination(client, options.name, options.project));
  if (options.branch.empty()) co_return co_await apply_files(client, options, destination);
  if (!options.paths.empty()) co_return fail("--branch brings whole commits, and takes no paths");
  const BranchRequest request{options.name,  destination.root, options.branch,
                              options.force, options.dry_run,  destination.masker};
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
