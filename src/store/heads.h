#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"

struct evp_pkey_st;

// A signed head says where one timeline stood. Whoever lacks the key cannot make another.

namespace paddock::store {

struct Head {
  std::string sandbox;
  std::string owner;
  std::int64_t seq = 0;
  std::string chain;  // in hex
  std::string time;   // of its signing, where it has been read
};

// Where a state folder keeps these.
inline constexpr const char* private_key_file = "audit-key.pem";
inline constexpr const char* public_key_file = "audit-key.pub";
inline constexpr const char* heads_file = "audit-heads.jsonl";

// Ed25519.
class AuditKey {
 public:
  // Writes a key pair into the state folder, unless it has one.
  static Status create(const std::string& folder);
  static Result<AuditKey> of_folder(const std::string& folder);
  static Result<AuditKey> from_public(std::string_view pem);

  std::string public_pem() const;
  // The head as its line of JSON. This needs the private key.
  Result<JsonObject> sign(const Head& head, std::int64_t time) const;
  bool has_signed(const Json& line) const;
  // The same for a text, whose first line says what it is. The signature is in base64.
  Result<std::string> sign_text(const std::string& text) const;
  bool has_signed_text(const std::string& text, const std::string& signature) const;

 private:
  explicit AuditKey(evp_pkey_st* key);

  std::shared_ptr<evp_pkey_st> key_;
};

struct Heads {
  std::vector<Head> signed_ones;
  std::vector<Head> forged;
  std::optional<AuditKey> signer;  // the key by which they were told apart

  void add(const Json& line, const AuditKey& key);
};

// The heads among a file's lines, so a file of shipped events will do.
Status each_head(const std::string& path, const std::function<void(const Json&)>& each);
Status read_heads(const std::string& path, const AuditKey& key, Heads& into);

}  // namespace paddock::store
