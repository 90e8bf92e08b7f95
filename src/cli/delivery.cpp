#include "cli/delivery.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/files.h"
#include "base/spool.h"
#include "cli/fill.h"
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
Status set_conflicts_aside(const std::string& root, const std::set<std::string>& left,
                           Delivery& delivery) {
  const std::set<std::string> paths(delivery.plan.conflicts.begin(), delivery.plan.conflicts.end());
  for (const std::string& path : paths) {
    if (left.contains(path)) continue;
    ASSIGN(const std::string aside, workspace::set_aside(root, path));
    if (!aside.empty()) delivery.notices.push_back("your version is now " + printable(aside));
  }
  return done;
}

}  // namespace

std::vector<contract::ChangedFile> Delivery::files() const {
  std::vector<contract::ChangedFile> described;
  for (const Change& change : workspace::of_files(plan.changes)) {
    if (!left.contains(change.path)) described.push_back(workspace::describe(change));
  }
  return described;
}

Task<Result<Destination>> find_destination(Client& client, std::string sandbox,
                                           std::string project) {
  CO_ASSIGN(const auto found, co_await client.call(routes::get_sandbox(sandbox)));
  const auto root = real_path(project.empty() ? found.project : project);
  if (!root) co_return fail("{}; name the folder with --project", root.error().message);
  if (!is_folder(*root) || *root == "/")
    co_return fail("{} is no project; name one with --project", *root);
  CO_ASSIGN(const policy::Profile profile, policy::combine(found.profile));
  const workspace::Scope scope{.root = *root,
                               .exclude = profile.checkpoints.unwanted(),
                               .rebuildable = profile.checkpoints.rebuildable()};
  co_return Destination{sandbox, *root, masker_of_copies(profile, *root),
                        std::bind_front(workspace::is_leftover, scope)};
}

Task<Result<Delivery>> plan_delivery(Client& client, const Destination& destination,
                                     const DeliveryTerms& terms) {
  Delivery delivery;
  const contract::DryRun request{terms.dry_run};
  CO_ASSIGN(delivery.offered,
            co_await client.call(routes::offer_changes(destination.sandbox, request)));
  CO_ASSIGN(delivery.offers, choose(delivery.offered, terms.paths));
  CO_TRY(co_await recall_applied(client, destination.sandbox, destination.root, delivery.offers));
  const mode_t mask = umask(077);
  umask(mask);
  CO_ASSIGN(delivery.plan,
            workspace::plan_apply(destination.root, delivery.offers, mask, destination.masker.get(),
                                  terms.again, destination.is_leftover));
  co_return delivery;
}

Task<Status> deliver(Client& client, const Destination& destination, Delivery& delivery) {
  std::vector<Change>& changes = delivery.plan.changes;
  Download files;
  if (!changes.empty()) {
    CO_ASSIGN(files,
              co_await download(client, destination.sandbox, delivery.offered.checkpoint, changes));
  }
  // This spares each file that the user has saved since the plan was made.
  secrets::Restoration restoration(destination.masker, home_folder(), destination.root,
                                   std::bind_front(&Download::fetch, &files));
  CO_TRY(restoration.prepare(changes));
  CO_TRY(set_conflicts_aside(destination.root, restoration.left, delivery));
  const Status written = restoration.write(changes);
  delivery.left = restoration.left;
  delivery.notices.insert(delivery.notices.end(), restoration.notices.begin(),
                          restoration.notices.end());
  if (!written) co_return written.error();
  delivery.is_written = true;
  co_return co_await remember_applied(client, destination.sandbox, destination.root,
                                      delivery.offers, delivery.left);
}

}  // namespace paddock::cli
