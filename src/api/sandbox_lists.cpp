#include "api/sandbox_lists.h"

#include <algorithm>

#include "api/operators.h"

namespace paddock::api {
namespace {

constexpr std::int64_t max_sandboxes_in_page = 1000;
constexpr size_t max_labels_in_query = 64;

store::ListPlace place_of(const Record& record) {
  return {record.created_at, record.id};
}

Result<store::ListPlace> parse_place(const std::string& text) {
  const Strings parts = split(text, "-");
  const auto time = parts.size() == 2 ? parse_number(parts[0]) : std::nullopt;
  if (!time) return fail(Fault::Invalid, R"("after" must be the "next" of an earlier page)");
  return store::ListPlace{*time, parts[1]};
}

Result<store::Selection> selection_of(const contract::SandboxQuery& query) {
  store::Selection selection{.labels = query.label, .newest_first = query.newest_first};
  if (query.label.size() > max_labels_in_query)
    return fail(Fault::Invalid, "name at most {} labels", max_labels_in_query);
  for (const std::string& label : query.label) {
    if (!contains(label, "="))
      return fail(Fault::Invalid, "write the label \"{}\" as KEY=VALUE",
                  printable(shorten(label, 80)));
  }
  if (!contains(Strings{"", "running", "stopped"}, query.state))
    return fail(Fault::Invalid, "\"state\" must be running or stopped");
  if (!query.state.empty()) selection.running = query.state == "running" ? 1 : 0;
  if (!query.limit) {
    if (query.after.empty() && !query.newest_first) return selection;
    return fail(Fault::Invalid, R"("after" and "newest_first" need a "limit")");
  }
  if (*query.limit < 1 || *query.limit > max_sandboxes_in_page)
    return fail(Fault::Invalid, "\"limit\" must be from 1 to {}", max_sandboxes_in_page);
  selection.limit = *query.limit + 1;  // one more tells whether a page follows
  if (!query.after.empty()) {
    ASSIGN(selection.after, parse_place(query.after));
  }
  return selection;
}

// As many of one owner's as the selection's limit, or more. A token may not reach some.
Reply<std::vector<Record>> reachable_of(Call& call, std::string owner, store::Selection selection) {
  std::vector<Record> reached;
  for (bool has_more = true;
       has_more && (selection.limit < 0 || std::ssize(reached) < selection.limit);) {
    CO_ASSIGN(auto records,
              co_await call.facilities.store.call(store::list_selected, owner, selection));
    has_more = std::ssize(records) == selection.limit;
    if (has_more) selection.after = place_of(records.back());
    for (Record& record : records) {
      if (call.may_touch(name_seen_by(call, owner, record.name)))
        reached.push_back(std::move(record));
    }
  }
  co_return reached;
}

store::ListPlace place_by_last_start(const Record& record) {
  return {record.started_at.value_or(record.created_at), record.id};
}

void cut_to_page(Listing& listing, std::int64_t limit, bool newest_first) {
  std::ranges::sort(listing.records, {}, place_of);
  if (newest_first) std::ranges::reverse(listing.records);
  if (std::ssize(listing.records) <= limit) return;
  listing.records.resize(static_cast<size_t>(limit));
  listing.next = place_after(listing.records.back());
}

}  // namespace

std::string place_after(const Record& record) {
  return fmt::format("{}-{}", record.created_at, record.id);
}

Reply<Listing> list_for_caller(Call& call, contract::SandboxQuery query) {
  CO_ASSIGN(const store::Selection selection, selection_of(query));
  CO_ASSIGN(const Strings owners, co_await owners_in_view(call, query.all));
  Listing listing;
  for (const std::string& owner : owners) {
    CO_ASSIGN(auto records, co_await reachable_of(call, owner, selection));
    if (!query.limit) std::ranges::sort(records, {}, place_by_last_start);
    std::ranges::move(records, std::back_inserter(listing.records));
  }
  if (query.limit) cut_to_page(listing, *query.limit, query.newest_first);
  co_return listing;
}

}  // namespace paddock::api
