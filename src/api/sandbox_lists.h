#pragma once

#include "api/call.h"

namespace paddock::api {

struct Listing {
  std::vector<Record> records;
  std::string next;  // the `after` of the next page; empty if there is none
};

// The sandboxes that the caller reaches and the query selects. Pages hold each sandbox once,
// whichever others are created, started or removed between them.
Reply<Listing> list_for_caller(Call& call, contract::SandboxQuery query);

// The `after` of a page that begins behind this sandbox.
std::string place_after(const Record& record);

}  // namespace paddock::api
