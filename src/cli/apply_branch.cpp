#include "cli/apply_branch.h"

#include <unistd.h>

#include "base/files.h"
#include "base/spool.h"
#include "cli/change_text.h"
#include "cli/download.h"
#include "cli/output.h"
#include "cli/question.h"
#include "cli/scratch.h"
#include "secrets/placeholder.h"
#include "workspace/branch_delivery.h"
#include "workspace/changes.h"

namespace paddock::cli {
namespace {

using workspace::BranchDelivery;

// Leaves the file's position at the pack.
Result<contract::Commits> take_first_line(int file) {
  ASSIGN(const std::string start, read_part(file, 0, 32 * mib));
  const size_t end = start.find('\n');
  if (end == std::string::npos) return fail("the daemon did not send the commits whole");
  lseek(file, static_cast<off_t>(end + 1), SEEK_SET);
  return contract::parse<contract::Commits>(start.substr(0, end));
}

// Git overwrites an ignored file, such as .env, without a word when a branch has one of that name.
Result<Strings> threats_to_keys(const BranchDelivery& delivery, const Strings& touched,
                                const secrets::Masker* masker) {
  const auto has_placeholder = [](std::string_view bytes) {
    return secrets::find_mark(bytes) != std::string::npos;
  };
  ASSIGN(Strings paths, delivery.find_in_files(has_placeholder));
  workspace::TrackedFiles tracked;
  for (const std::string& name : touched) {
    if (masker == nullptr || !masker->may_cover(name) || contains(paths, name)) continue;
    ASSIGN(const secrets::View view, masker->view(join_path(masker->project(), name), tracked));
    if (view.kind != secrets::View::Kind::AsItIs) paths.push_back(name);
  }
  return paths;
}

void say_what_stays_behind(const contract::Commits& commits) {
  if (commits.uncommitted) {
    say_paths("not committed in the copy, and so not on the branch", *commits.uncommitted);
  } else {
    say("git cannot tell whether the copy has changes that are not committed");
  }
  say_paths("only the copy's HEAD is brought, and these of its branches have more",
            commits.other_branches);
}

Result<int> deliver_commits(const BranchDelivery& delivery, const BranchDelivery::Arrival& arrival,
                            const BranchRequest& request) {
  if (arrival.is_contained) {
    say(fmt::format("{} has the copy's commits already", request.branch));
    return 0;
  }
  if (!arrival.is_forward) {
    say(fmt::format("nothing was applied: {} has commits that the copy lacks; name another branch",
                    request.branch));
    return 1;
  }
  ASSIGN(const Strings threats, threats_to_keys(delivery, arrival.paths, request.masker.get()));
  say_paths(
      "the commits have these without their keys, so a checkout or merge would overwrite yours",
      threats);
  if (!threats.empty() && !request.force &&
      (request.dry_run || !agrees("Bring them all the same?"))) {
    say("nothing was applied; have them taken out of the commits, or use --force");
    return 1;
  }
  if (!request.dry_run) TRY(delivery.deliver());
  for (const std::string& commit : arrival.commits) print(printable(commit) + "\n");
  std::vector<contract::ChangedFile> files;
  files.reserve(arrival.paths.size());
  for (const std::string& path : arrival.paths)
    files.push_back({.path = path, .runs_on_host = workspace::runs_on_host(path)});
  warn_of_runnables(files);
  if (arrival.commits.empty()) say("the copy has no commit that the project lacks");
  if (!request.dry_run) say(fmt::format("{} is now at the copy's HEAD", request.branch));
  return 0;
}

}  // namespace

Outcome apply_to_branch(Client& client, const BranchRequest& request) {
  CO_ASSIGN(const Scratch scratch, Scratch::make());
  CO_ASSIGN(BranchDelivery delivery,
            BranchDelivery::prepare(request.project, request.branch, scratch.path));
  contract::KnownCommits wanted;
  CO_ASSIGN(wanted.known, delivery.known_commits());
  CO_ASSIGN(const http::Response reply,
            co_await client.send(routes::read_commits(request.sandbox, wanted)));
  CO_ASSIGN(const Fd file, make_spool(scratch.path));
  if (reply.body) CO_TRY(co_await pour(*reply.body, file.get()));
  CO_ASSIGN(const contract::Commits commits, take_first_line(file.get()));
  const auto arrival = delivery.receive(file.get(), commits.head);
  if (!arrival) co_return arrival.error().within("the copy's commits are not sound");
  say_what_stays_behind(commits);
  co_return deliver_commits(delivery, *arrival, request);
}

}  // namespace paddock::cli
