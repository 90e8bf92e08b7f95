#pragma once

#include "base/json.h"

namespace paddock::triggers {

// As much of an answer as one message in Slack holds.
struct RichPage {
  std::string source;
  JsonObject block;  // Slack reads no markup and no mention in the texts of a `rich_text` block
};

// The first `max_pages`. A style or a block of code goes on from one page to the next.
std::vector<RichPage> rich_pages(std::string_view markdown, size_t max_pages);

}  // namespace paddock::triggers
