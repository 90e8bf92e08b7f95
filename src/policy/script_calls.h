#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

// Some agents have the model write JavaScript, in which each tool is a method of `tools`. Nothing
// is run here: what a script spells out is read, and the rest is marked as unknown.

namespace paddock::policy {

struct ScriptCall {
  std::string name;  // empty: it could be any tool
  Json input;        // an object or a string; null if the script computes it
  Strings computed;  // the members that `input` lacks because the script computes them

  bool is_spelled_out() const { return !input.is_null() && computed.empty(); }
};

// Every call that the script could make. Past a hundred, the rest could be any.
std::vector<ScriptCall> calls_in_script(std::string_view script);

}  // namespace paddock::policy
