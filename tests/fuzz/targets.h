#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/text.h"

// What scripts/fuzz feeds with made-up bytes. A target ends the process if a parser crashes, or if
// what it returns breaks a rule that holds for all input.

namespace paddock::fuzz {

struct Target {
  std::string_view name;
  // Returns whether the parser took the input as sound.
  bool (*run)(std::string_view input);
  // Sound inputs to start from.
  Strings (*seeds)();
};

std::vector<Target> cell_targets();
std::vector<Target> network_targets();
std::vector<Target> port_targets();
std::vector<Target> proxy_targets();
std::vector<Target> policy_targets();
std::vector<Target> model_targets();
std::vector<Target> stored_targets();
std::vector<Target> upload_targets();

inline std::vector<Target> all_targets() {
  std::vector<Target> all;
  for (const auto group : {cell_targets, network_targets, port_targets, proxy_targets,
                           policy_targets, model_targets, stored_targets, upload_targets}) {
    for (const Target& target : group()) all.push_back(target);
  }
  return all;
}

inline void require(bool holds, std::string_view rule) {
  if (!holds) panic(rule);
}

// The input in pieces of 1 to 7 bytes, or whole.
inline std::vector<std::string_view> pieces_of(std::string_view input, bool cut) {
  std::vector<std::string_view> pieces;
  for (size_t at = 0; at < input.size(); at += pieces.back().size())
    pieces.push_back(input.substr(at, cut ? ((at + input.size()) % 7) + 1 : input.size()));
  return pieces;
}

}  // namespace paddock::fuzz
