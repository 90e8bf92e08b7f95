#include "triggers/troubles.h"

#include "contract/events/jail.h"
#include "contract/events/model.h"
#include "contract/events/network.h"

namespace paddock::triggers {
namespace {

constexpr size_t max_named_hosts = 3;
constexpr std::int64_t exit_not_found = 127;

std::string_view without_stop(std::string_view text) {
  text = trim(text);
  return text.ends_with('.') ? text.substr(0, text.size() - 1) : text;
}

}  // namespace

void Troubles::add(const store::Event& event) {
  if (event.kind == events::llm_turn.name) {
    model_.clear();
    hosts_.clear();
    is_budget_spent_ = has_error_status_ = false;
  }
  if (const auto hit = events::limit_hit.in(event))
    limits_[hit->limit] =
        hit->value.is_string() ? unquoted(to_text(hit->value)) : to_text(hit->value);
  if (const auto call = events::llm_refused.in(event); call && !is_budget_spent_) {
    has_error_status_ = true;
    is_budget_spent_ = call->reason == "budget";
    model_ = fmt::format("Paddock refused its call of the model: {}.", without_stop(call->why));
  }
  if (const auto call = events::llm_failed.in(event); call && !is_budget_spent_) {
    has_error_status_ = call->status >= 400;
    model_ = fmt::format("Its call of the model at {} failed{}: {}.", call->host,
                         has_error_status_ ? fmt::format(" with the status {}", call->status) : "",
                         without_stop(call->why));
  }
  if (hosts_.size() == max_named_hosts) return;
  if (const auto request = events::net_refused.in(event))
    hosts_.insert(fmt::format("It was refused {}: {}.", request->host, without_stop(request->why)));
  if (const auto request = events::net_failed.in(event))
    hosts_.insert(
        fmt::format("It could not reach {}: {}.", request->host, without_stop(request->why)));
}

bool Troubles::belie_success(bool has_answered) const {
  return is_budget_spent_ || (!has_answered && has_error_status_);
}

std::string Troubles::cause(std::int64_t exit_code, const std::string& reason) const {
  const auto limit = [&](const std::string& name) {
    return fmt::format("It reached its {0} limit of {1} (limits.{0}).", name, limits_.at(name));
  };
  if (limits_.contains(reason)) return limit(reason);
  static const StringMap endings{{"stopped", "Its sandbox was stopped."},
                                 {"lost", "Its jail was lost, as in a restart of the server."},
                                 {"refusals", "It was ended for too many refused requests."},
                                 {"guard", "It was ended for changing a guarded file."}};
  if (endings.contains(reason)) return endings.at(reason);
  if (!model_.empty()) return model_;
  if (exit_code == exit_not_found) return "A program that it needs is not installed.";
  Strings sentences(hosts_.begin(), hosts_.end());
  for (const auto& entry : limits_) sentences.push_back(limit(entry.first));
  return join(sentences, " ");
}

}  // namespace paddock::triggers
