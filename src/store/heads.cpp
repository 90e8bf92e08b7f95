#include "store/heads.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include "base/crypto.h"
#include "base/files.h"
#include "base/log.h"
#include "base/units.h"

namespace paddock::store {
namespace {

constexpr size_t max_key_bytes = 16 * kib;
constexpr size_t max_head_bytes = 16 * kib;
constexpr size_t signature_bytes = 64;

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Context = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

Bio bio_of(std::string_view text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

std::string text_written_to(const Bio& bio) {
  char* data = nullptr;
  const long size = BIO_get_mem_data(bio.get(), &data);
  return size > 0 ? std::string(data, static_cast<size_t>(size)) : "";
}

const unsigned char* bytes_of(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

Head decode_head(const Json& line) {
  return {text_of(line, "sandbox"), text_of(line, "owner"), number_of(line, "seq"),
          text_of(line, "chain"), text_of(line, "time")};
}

// The owner alone is free text, so it comes last.
std::string statement(const Head& head, const std::string& time) {
  return fmt::format("paddock head 1\n{}\n{}\n{}\n{}\n{}\n", head.sandbox, head.seq, head.chain,
                     time, head.owner);
}

}  // namespace

AuditKey::AuditKey(EVP_PKEY* key) : key_(key, EVP_PKEY_free) {}

Status AuditKey::create(const std::string& folder) {
  if (!exists(join_path(folder, private_key_file))) {
    const AuditKey fresh(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"));
    const Bio bio(BIO_new(BIO_s_mem()), BIO_free);
    if (!fresh.key_ || PEM_write_bio_PrivateKey(bio.get(), fresh.key_.get(), nullptr, nullptr, 0,
                                                nullptr, nullptr) != 1) {
      return fail("cannot make an Ed25519 key");
    }
    TRY(replace_file(join_path(folder, private_key_file), text_written_to(bio)));
  }
  if (exists(join_path(folder, public_key_file))) return done;
  ASSIGN(const AuditKey key, of_folder(folder));
  return replace_file(join_path(folder, public_key_file), key.public_pem());
}

Result<AuditKey> AuditKey::of_folder(const std::string& folder) {
  const std::string path = join_path(folder, private_key_file);
  ASSIGN(const std::string pem, read_file(path, max_key_bytes));
  const auto no_password = [](char*, int, int, void*) { return -1; };
  AuditKey key(PEM_read_bio_PrivateKey(bio_of(pem).get(), nullptr, no_password, nullptr));
  if (key.key_ && EVP_PKEY_is_a(key.key_.get(), "ED25519") == 1) return key;
  return fail("{} is not an Ed25519 private key", path);
}

Result<AuditKey> AuditKey::from_public(std::string_view pem) {
  const auto no_password = [](char*, int, int, void*) { return -1; };
  AuditKey key(PEM_read_bio_PUBKEY(bio_of(pem).get(), nullptr, no_password, nullptr));
  if (key.key_ && EVP_PKEY_is_a(key.key_.get(), "ED25519") == 1) return key;
  return fail(Fault::Invalid, "this is not a public key as `paddock audit key` prints it");
}

std::string AuditKey::public_pem() const {
  const Bio bio(BIO_new(BIO_s_mem()), BIO_free);
  PEM_write_bio_PUBKEY(bio.get(), key_.get());
  return text_written_to(bio);
}

Result<std::string> AuditKey::sign_text(const std::string& text) const {
  std::string signature(signature_bytes, '\0');
  size_t size = signature.size();
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (!context || EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) != 1 ||
      EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     bytes_of(text), text.size()) != 1) {
    return fail("cannot sign a head");
  }
  return base64_encode(signature);
}

Result<JsonObject> AuditKey::sign(const Head& head, std::int64_t time) const {
  ASSIGN(const std::string signature, sign_text(statement(head, format_time(time))));
  return JsonObject{{"type", "head"},        {"sandbox", head.sandbox}, {"owner", head.owner},
                    {"seq", head.seq},       {"chain", head.chain},     {"time", format_time(time)},
                    {"signature", signature}};
}

bool AuditKey::has_signed(const Json& line) const {
  return has_signed_text(statement(decode_head(line), text_of(line, "time")),
                         text_of(line, "signature"));
}

bool AuditKey::has_signed_text(const std::string& text, const std::string& signature) const {
  const std::string raw = base64_decode(signature).value_or("");
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  return context &&
         EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key_.get()) == 1 &&
         EVP_DigestVerify(context.get(), bytes_of(raw), raw.size(), bytes_of(text), text.size()) ==
             1;
}

void Heads::add(const Json& line, const AuditKey& key) {
  signer = key;
  (key.has_signed(line) ? signed_ones : forged).push_back(decode_head(line));
}

Status read_heads(const std::string& path, const AuditKey& key, Heads& into) {
  return each_head(path, [&](const Json& line) { into.add(line, key); });
}

Status each_head(const std::string& path, const std::function<void(const Json&)>& each) {
  ASSIGN(const Fd file, open_file(path, O_RDONLY));
  std::string line;
  const auto end_line = [&] {
    const auto json = parse_json(std::exchange(line, ""));
    if (json && text_of(*json, "type") == "head") each(*json);
  };
  std::string buffer(64 * kib, '\0');
  for (size_t size = 1; size > 0;) {
    ASSIGN(size, read_some(file.get(), buffer.data(), buffer.size()));
    for (std::string_view rest(buffer.data(), size); !rest.empty();) {
      const size_t end = std::min(rest.find('\n'), rest.size());
      line += rest.substr(0, std::min(end, max_head_bytes - line.size()));
      if (end < rest.size()) end_line();
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
  }
  end_line();
  return done;
}

}  // namespace paddock::store
