#pragma once

#include <functional>
#include <memory>

#include "egress/known_secrets.h"
#include "llmproxy/screen.h"

namespace paddock::pipeline {

// Follows one jail's vault, for all that replace its secrets: the model proxy, the recorder of
// output and the store.
class Redactor final : public llmproxy::Screen {
 public:
  // A replay reads no secret, so it has `may_read` off.
  Redactor(egress::Vault& vault, egress::KnownSecrets known, Workers& workers, bool may_read)
      : vault_(vault), known_(std::move(known)), workers_(workers), may_read_(may_read) {}

  // Null if there are none.
  std::shared_ptr<const egress::SecretSet> secrets() { return known_.in(vault_); }
  std::shared_ptr<const store::Redaction> redaction() override { return secrets(); }

  // A new daemon has not read the credentials of a jail that it takes over. No command is run.
  Task<> read_credentials();
  Task<> catch_up() override;
  Task<bool> clean(std::string& body, bool is_json) override;
  std::unique_ptr<http::Body> cleaned(std::unique_ptr<http::Body> body) override;

  // Called for the first request in which a secret was replaced. Agents send it again and again.
  void on_first_replacement(std::function<void()> action) { *on_replacement_ = std::move(action); }

 private:
  egress::Vault& vault_;
  egress::KnownSecrets known_;
  Workers& workers_;
  bool may_read_;
  std::shared_ptr<std::function<void()>> on_replacement_ =
      std::make_shared<std::function<void()>>();
};

}  // namespace paddock::pipeline
