#include "cli/ui_acts.h"

#include "cli/delivery.h"
#include "workspace/changes.h"

namespace paddock::cli {
namespace {

struct PageApply {
  std::string sandbox;
  std::string plan;

  contract::Fields fields() { return {FIELD(sandbox).required(), FIELD(plan)}; }
};

struct PageApplied {
  std::string project;
  std::string plan;
  std::vector<contract::ChangedFile> files;
  bool has_changes = false;  // also if they are only to folders
  Strings conflicts;
  Strings blocked;
  Strings kept;
  Strings refused;
  Strings left_out;
  Strings notices;
  bool git_changed = false;
  bool exact = false;

  contract::Fields fields() {
    return {FIELD(project),   FIELD(plan),    FIELD(files),       FIELD(has_changes),
            FIELD(conflicts), FIELD(blocked), FIELD(kept),        FIELD(refused),
            FIELD(left_out),  FIELD(notices), FIELD(git_changed), FIELD(exact)};
  }
};

template <class Request>
Result<Request> read_page_request(std::string_view body) {
  const auto json = parse_json(body);
  if (!json) return fail(Fault::Invalid, "the body must be a JSON object");
  return contract::decode<Request>(*json, contract::Sender::Client);
}

// Only the daemon can tell whether a peer is in a jail. It is strictest about a POST, so this is
// one, though it changes nothing.
Task<Status> check_page_is_outside(Client& client, std::string peer, std::string sandbox) {
  const contract::Applied nothing_new;
  http::Request probe = request_for(routes::note_applied(sandbox, nothing_new));
  probe.headers.add("Paddock-Client", peer);
  CO_ASSIGN(http::Response verdict, co_await client.perform(std::move(probe)));
  CO_TRY(co_await Client::checked(std::move(verdict)));
  co_return done;
}

std::string plan_name(const Destination& destination, const Delivery& delivery) {
  Strings context = delivery.plan.conflicts;
  context.push_back(destination.root);
  return workspace::fingerprint(delivery.plan.changes, context);
}

http::Response report_to_page(const Destination& destination, const Delivery& delivery) {
  PageApplied shown{.project = destination.root,
                    .plan = plan_name(destination, delivery),
                    .files = delivery.files(),
                    .has_changes = !delivery.plan.changes.empty(),
                    .conflicts = delivery.plan.conflicts,
                    .blocked = delivery.plan.blocked,
                    .kept = delivery.plan.kept,
                    .refused = Strings(delivery.left.begin(), delivery.left.end()),
                    .left_out = delivery.offered.left_out,
                    .notices = delivery.offered.notices,
                    .git_changed = delivery.offered.git_changed,
                    .exact = delivery.offered.exact};
  shown.notices.insert(shown.notices.end(), delivery.notices.begin(), delivery.notices.end());
  return http::make_response(200, "application/json", to_text(contract::encode(shown)));
}

}  // namespace

Status check_page_undo(std::string_view body) {
  ASSIGN(const auto request, read_page_request<contract::Undo>(body));
  if (request.force) return fail(Fault::Denied, "only `paddock undo` can force an undo");
  if (!request.dry_run && request.plan.empty())
    return fail(Fault::Denied, "the dashboard undoes only the plan of a dry run");
  return done;
}

Task<Result<http::Response>> apply_for_page(Client& client, std::string peer, std::string body) {
  CO_ASSIGN(const auto request, read_page_request<PageApply>(body));
  CO_TRY(co_await check_page_is_outside(client, peer, request.sandbox));
  const std::string own_project;
  CO_ASSIGN(const Destination destination,
            co_await find_destination(client, request.sandbox, own_project));
  const DeliveryTerms terms{.dry_run = request.plan.empty()};
  CO_ASSIGN(Delivery delivery, co_await plan_delivery(client, destination, terms));
  if (terms.dry_run) co_return report_to_page(destination, delivery);

  if (request.plan != plan_name(destination, delivery))
    co_return fail(Fault::Conflict,
                   "the files have changed since that was shown, so nothing was applied");
  if (!delivery.plan.blocked.empty())
    co_return fail(Fault::Conflict, "a link or a file is in the way, so nothing was applied");
  const Status delivered = co_await deliver(client, destination, delivery);
  if (delivered) co_return report_to_page(destination, delivery);
  delivery.notices.push_back(delivered.error().message);
  co_return fail(delivered.error().kind, "{}", join(delivery.notices, "; "));
}

}  // namespace paddock::cli
