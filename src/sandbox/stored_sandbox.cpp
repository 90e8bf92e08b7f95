#include "sandbox/stored_sandbox.h"

namespace paddock {

StoredSandbox::StoredSandbox(store::Store& store, Record record)
    : store_(store), sandbox_(std::make_shared<Sandbox>(Sandbox{std::move(record), {}})) {}

Task<Status> StoredSandbox::change(store::Change what, std::function<void(Record&)> edit) {
  const Cleanup turn = co_await writing_.lock();
  Record changed = record();
  edit(changed);
  CO_TRY(co_await store_.call(store::save_sandbox, changed, what));
  changed.turns = record().turns;
  static_cast<Record&>(*sandbox_) = std::move(changed);
  co_return done;
}

std::shared_ptr<const Sandbox> StoredSandbox::begin_jail(policy::Profile profile) {
  sandbox_ = std::make_shared<Sandbox>(Sandbox{record(), std::move(profile)});
  found_.clear();
  return sandbox_;
}

void StoredSandbox::set_profile(policy::Profile profile) {
  profile.credentials.insert(found_.begin(), found_.end());
  sandbox_->profile = std::move(profile);
}

void StoredSandbox::add_found_credential(const std::string& name, const policy::Credential& rules) {
  found_[name] = sandbox_->profile.credentials[name] = rules;
}

}  // namespace paddock
