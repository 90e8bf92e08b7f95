#include "triggers/chains.h"

namespace paddock::triggers {
namespace {

constexpr Duration echo_time = 1min;

}  // namespace

bool Chains::Chain::is_live(std::int64_t now) const {
  return running > 0 || now <= ended_at + echo_time.count();
}

std::int64_t Chains::depth_of(const std::string& subject, std::int64_t now) const {
  const auto found = chains_.find(subject);
  return found != chains_.end() && found->second.is_live(now) ? found->second.length : 0;
}

void Chains::begin(const std::string& subject, std::int64_t depth, std::int64_t now) {
  std::erase_if(chains_, [&](const auto& entry) { return !entry.second.is_live(now); });
  Chain& chain = chains_[subject];
  chain.length = std::max(chain.running > 0 ? chain.length : 0, depth + 1);
  ++chain.running;
}

void Chains::end(const std::string& subject, std::int64_t now) {
  Chain& chain = chains_[subject];
  --chain.running;
  chain.ended_at = now;
}

}  // namespace paddock::triggers
