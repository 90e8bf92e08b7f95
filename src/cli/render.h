#pragma once

#include <string>
#include "contract/messages/timeline.h"

// The control API's objects as text for a terminal. Whatever an agent wrote is escaped.

namespace paddock::cli {

// In columns. The first row is the heading, and the cells must be printable already.
std::string table(const std::vector<Strings>& rows);

std::string render_sandboxes(const std::vector<contract::Sandbox>& sandboxes);
std::string render_event(const contract::Event& event);
std::string render_match(const contract::Match& match);
std::string render_budget(const contract::Budget& budget);
// `by` is day, model or sandbox.
std::string render_usage(const std::vector<contract::Usage>& rows, const std::string& by);

// With more digits where cents would hide the amount.
std::string render_dollars(double dollars);
// "no price for a, b", and no more than a few of them.
std::string render_unpriced(const contract::Unpriced& unpriced);
// The known part of a cost, and what has no price.
std::string render_cost(double dollars, const std::optional<contract::Unpriced>& unpriced);
void add_unpriced(std::optional<contract::Unpriced>& sum, const contract::Unpriced& more);
// "1 turn", "2 turns".
std::string counted(std::int64_t count, std::string_view noun);

// One line of valid UTF-8 JSON that is also safe to show.
std::string render_json(const Json& value);

template <contract::Described T>
std::string render_json(const T& value) {
  return render_json(contract::encode(value));
}

}  // namespace paddock::cli
