#pragma once

#include <string>

#include "base/json.h"

// The control API's objects as text for a terminal. Whatever an agent wrote is escaped.

namespace paddock::cli {

// In columns. The first row is the heading, and the cells must be printable already.
std::string table(const std::vector<Strings>& rows);

std::string render_sandboxes(const JsonArray& sandboxes);
std::string render_event(const Json& event);
std::string render_match(const Json& match);
std::string render_budget(const Json& budget);
// `by` is day, model or sandbox.
std::string render_usage(const JsonArray& rows, const std::string& by);

// A member that is a number of any kind; otherwise 0.
double real_of(const Json& object, std::string_view key);
// With more digits where cents would hide the amount.
std::string render_dollars(double dollars);
// "1 turn", "2 turns".
std::string counted(std::int64_t count, std::string_view noun);

// One line of valid UTF-8 JSON that is also safe to show.
std::string render_json(const Json& value);

}  // namespace paddock::cli
