#pragma once

#include "base/json.h"
#include "store/history.h"
#include "store/reports.h"
#include "store/sandboxes.h"
#include "store/search.h"
#include "store/timeline.h"

// The JSON that the control API returns and `--json` prints. Fields are added, never removed.

namespace paddock::api {

JsonObject view(const store::SandboxRecord& record);
JsonObject view(const store::Event& event);
JsonObject view(const store::Turn& turn);
JsonObject view(const store::Thread& thread);
JsonObject view(const store::Match& match);
// `by` is what the row stands for: day, model or sandbox.
JsonObject view(const store::UsageRow& row, std::string_view by);

template <class Item>
JsonObject list_view(std::string_view key, const std::vector<Item>& items) {
  JsonArray list;
  for (const Item& item : items) list.push_back(view(item));
  return {{key, std::move(list)}};
}

}  // namespace paddock::api
