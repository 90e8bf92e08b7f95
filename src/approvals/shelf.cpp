#include "approvals/shelf.h"

#include "base/log.h"

namespace paddock::approvals {
namespace {

std::string shelf_name(const std::string& id) {
  return "approval-" + id;
}

// For both directions. The digest is bytes, and so is kept beside these.
contract::Fields fields_of(Approval& approval) {
  using contract::Field;
  policy::Ask& question = approval.question;
  return {Field("name", approval.asker.name),
          Field("owner", approval.asker.owner),
          Field("profile", approval.asker.profile_name),
          Field("kind", question.kind),
          Field("summary", question.summary),
          Field("rule", question.rule),
          Field("details", question.details),
          Field("harmless_to_repeat", question.harmless_to_repeat),
          Field("created_at", approval.created_at),
          Field("expires_at", approval.expires_at)};
}

contract::Fields fields_of(policy::Verdict& verdict) {
  using contract::Field;
  return {Field("allowed", verdict.allowed), Field("reason", verdict.reason),
          Field("why", verdict.why), Field("approval", verdict.approval)};
}

template <class T>
Secret written(T& value) {
  return Secret(to_text(contract::write_fields(fields_of(value))));
}

template <class T>
Status read_into(T& value, const Secret& text) {
  ASSIGN(const Json json, parse_json(text.reveal()));
  return contract::read_fields(json, fields_of(value), contract::Sender::Daemon);
}

}  // namespace

Task<> Shelf::put(Item item) {
  const auto write = [&] {
    KeptSecrets::Values values;
    values.emplace("approval", written(item.approval));
    values.emplace("digest", item.approval.question.digest);
    if (item.owed) values.emplace("owed", written(*item.owed));
    return kept_.keep(item.approval.asker.id, shelf_name(item.approval.id), values);
  };
  const Status kept = co_await workers_.run(write);
  if (!kept) {
    log_line(fmt::format("approval {} will not outlast a restart: {}", item.approval.id,
                         kept.error().message));
  }
}

Task<Result<Shelf::Item>> Shelf::get(std::string sandbox, std::string id) {
  const auto read = [&]() -> Result<Item> {
    ASSIGN(auto values, kept_.recall(sandbox, shelf_name(id)));
    if (values.empty()) return fail(Fault::NotFound, "it was not kept");
    Item item;
    item.approval.id = id;
    item.approval.asker.id = sandbox;
    item.approval.question.digest = values["digest"].reveal();
    TRY(read_into(item.approval, values["approval"]));
    if (values.contains("owed")) TRY(read_into(item.owed.emplace(), values["owed"]));
    return item;
  };
  co_return co_await workers_.run(read);
}

Task<> Shelf::drop(std::string sandbox, std::string id) {
  const auto clear = [&] { return kept_.keep(sandbox, shelf_name(id), {}); };
  ignore(co_await workers_.run(clear));
}

}  // namespace paddock::approvals
