#include "http/pool.h"

namespace paddock::http {
namespace {

constexpr size_t max_resting = 64;  // for each key
constexpr size_t max_resting_for_owner = 256;

}  // namespace

bool Pool::Entry::is_over() const {
  return link.http2 ? link.http2->has_ended() : expiry <= Clock::now();
}

std::optional<Link> Pool::take(const std::string& key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return std::nullopt;
  std::vector<Entry>& list = found->second;
  for (size_t i = list.size(); i-- > 0;) {
    Entry entry = list[i];
    if (entry.link.http2) {
      if (entry.link.http2->has_room()) return entry.link;
      continue;
    }
    list.erase(list.begin() + static_cast<std::ptrdiff_t>(i));
    if (!entry.is_over() && entry.link.http1->is_quiet()) return entry.link;
  }
  return std::nullopt;
}

// Closes the owner's oldest resting connections. Those in use count as its requests.
void Pool::make_room(const std::string& prefix) {
  for (;;) {
    size_t count = 0;
    std::vector<Entry>* home = nullptr;
    const Entry* oldest = nullptr;
    auto place = entries_.lower_bound(prefix);
    while (place != entries_.end() && place->first.starts_with(prefix)) {
      for (const Entry& entry : place->second) {
        if (entry.link.http2 && !entry.link.http2->is_resting()) continue;
        ++count;
        if (oldest != nullptr && oldest->expiry <= entry.expiry) continue;
        home = &place->second;
        oldest = &entry;
      }
      place = place->second.empty() ? entries_.erase(place) : std::next(place);
    }
    if (count < max_resting_for_owner) return;
    if (oldest->link.http2) oldest->link.http2->end(fail("it has rested longest"));
    home->erase(home->begin() + (oldest - home->data()));
  }
}

void Pool::keep(const std::string& key, Link link, Duration rest) {
  make_room(key.substr(0, key.find(' ') + 1));
  std::vector<Entry>& list = entries_[key];
  if (link.http2 || list.size() < max_resting)
    list.push_back({std::move(link), Clock::now() + rest});
  if (!std::exchange(sweeping_, true)) loop_.spawn(sweep());
}

void Pool::forget(const std::string& prefix) {
  auto place = entries_.lower_bound(prefix);
  for (; place != entries_.end() && place->first.starts_with(prefix);
       place = entries_.erase(place)) {
    for (const Entry& entry : place->second) {
      if (entry.link.http2) entry.link.http2->end(fail("the jail has ended"));
    }
  }
}

Task<> Pool::sweep() {
  while (!entries_.empty()) {
    co_await sleep_for(5s);
    for (auto& [key, list] : entries_) std::erase_if(list, std::mem_fn(&Entry::is_over));
    std::erase_if(entries_, [](const auto& entry) { return entry.second.empty(); });
  }
  sweeping_ = false;
}

}  // namespace paddock::http
