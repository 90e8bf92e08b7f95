#include "egress/scrubber.h"

#include <algorithm>

namespace paddock::egress {

void Scrubber::add(std::string_view secret, std::string replacement) {
  Pattern pattern{Secret(secret), std::move(replacement)};
  if (!pattern.secret.is_distinctive()) return;
  const auto shorter = std::find_if(patterns_.begin(), patterns_.end(), [&](const Pattern& other) {
    return other.secret.reveal().size() < secret.size();
  });
  patterns_.insert(shorter, std::move(pattern));
}

size_t Scrubber::undecided_from(std::string_view text) const {
  const size_t longest = patterns_.empty() ? 0 : patterns_[0].secret.reveal().size();
  for (size_t at = text.size() - std::min(text.size(), longest); at < text.size(); ++at) {
    for (const Pattern& pattern : patterns_) {
      const std::string_view secret = pattern.secret.reveal();
      if (secret.size() > text.size() - at && secret.starts_with(text.substr(at))) return at;
    }
  }
  return text.size();
}

std::string Scrubber::feed(std::string_view bytes, bool last) {
  const std::string text = std::exchange(held_, {}).append(bytes);
  std::vector<size_t> next;  // where each pattern next occurs
  next.reserve(patterns_.size());
  for (const Pattern& pattern : patterns_) next.push_back(text.find(pattern.secret.reveal()));

  std::string out;
  size_t at = 0;
  size_t limit = last ? text.size() : undecided_from(text);
  for (;;) {
    const auto first = std::min_element(next.begin(), next.end());
    if (first == next.end() || *first >= limit) break;
    const Pattern& found = patterns_[first - next.begin()];
    out.append(text, at, *first - at).append(found.replacement);
    at = *first + found.secret.reveal().size();
    if (at > limit) limit = at + undecided_from(std::string_view(text).substr(at));
    for (size_t i = 0; i < next.size(); ++i) {
      if (next[i] < at) next[i] = text.find(patterns_[i].secret.reveal(), at);
    }
  }
  held_ = text.substr(limit);
  return out.append(text, at, limit - at);
}

}  // namespace paddock::egress
