#pragma once

#include "contract/messages/timeline.h"
#include "sandbox/sandbox.h"
#include "store/history.h"
#include "store/reports.h"
#include "store/sandboxes.h"
#include "store/search.h"
#include "store/timeline.h"

// What is stored, as the control API shows it.

namespace paddock::api {

contract::Sandbox view(const store::SandboxRecord& record);

contract::Event view(const store::Event& event);
contract::Turn view(const store::Turn& turn);
// Of some of the turn's messages.
std::vector<contract::Part> transcript_of(const store::Turn& turn, const Strings& messages);
contract::Thread view(const store::Thread& thread);
contract::Match view(const store::Match& match);
// `by` is what the row stands for: day, model or sandbox.
contract::Usage view(const store::UsageRow& row, std::string_view by);

template <class Item>
auto views_of(const std::vector<Item>& items) {
  std::vector<decltype(view(items.front()))> shown;
  shown.reserve(items.size());
  for (const Item& item : items) shown.push_back(view(item));
  return shown;
}

double dollars(double nanos);
// Nothing where every model has a price.
std::optional<contract::Unpriced> view(const store::Unpriced& unpriced);

// All that a client may choose of a new sandbox.
CreateRequest create_request_of(const contract::NewSandbox& wanted);

}  // namespace paddock::api
