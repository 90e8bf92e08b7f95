#include "base/crypto.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <sys/random.h>

#include <memory>

#include "base/result.h"
#include "base/text.h"

namespace paddock {
namespace {

unsigned char* bytes_of(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

constexpr size_t nonce_bytes = 12;
constexpr size_t tag_bytes = 16;

// Writes `tag` when it encrypts, and checks it when it decrypts.
std::optional<std::string> run_gcm(bool encrypt, std::string_view key, std::string_view nonce,
                                   std::string_view input, std::string& tag) {
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> owned(EVP_CIPHER_CTX_new(),
                                                                              EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* context = owned.get();
  std::string output(input.size(), '\0');
  int size = 0;
  const bool ok =
      context != nullptr && key.size() == 32 &&
      EVP_CipherInit_ex(context, EVP_aes_256_gcm(), nullptr, bytes_of(key), bytes_of(nonce),
                        encrypt ? 1 : 0) == 1 &&
      EVP_CipherUpdate(context, bytes_of(output), &size, bytes_of(input),
                       static_cast<int>(input.size())) == 1 &&
      (encrypt || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, tag_bytes, tag.data()) == 1) &&
      EVP_CipherFinal_ex(context, bytes_of(output), &size) == 1 &&
      (!encrypt || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, tag_bytes, tag.data()) == 1);
  if (!ok) return std::nullopt;
  return output;
}

}  // namespace

namespace {

std::string digest_of(const EVP_MD* algorithm, std::initializer_list<std::string_view> parts) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  std::string digest(std::max(EVP_MD_get_size(algorithm), 0), '\0');
  bool ok = context && EVP_DigestInit_ex(context.get(), algorithm, nullptr) == 1;
  for (const std::string_view part : parts) {
    ok = ok && EVP_DigestUpdate(context.get(), part.data(), part.size()) == 1;
  }
  if (!ok || EVP_DigestFinal_ex(context.get(), bytes_of(digest), nullptr) != 1) {
    panic("OpenSSL cannot compute a digest");
  }
  return digest;
}

}  // namespace

std::string sha256(std::initializer_list<std::string_view> parts) {
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  return digest_of(algorithm, parts);
}

std::string sha1(std::initializer_list<std::string_view> parts) {
  return digest_of(EVP_sha1(), parts);
}

std::string hmac_sha256(std::string_view key, std::string_view message) {
  std::string digest(32, '\0');
  if (HMAC(EVP_sha256(), key.empty() ? "" : key.data(), static_cast<int>(key.size()),
           bytes_of(message), message.size(), bytes_of(digest), nullptr) == nullptr) {
    panic("OpenSSL cannot compute an HMAC");
  }
  return digest;
}

std::string seal(std::string_view key, std::string_view plain) {
  const std::string nonce = random_bytes(nonce_bytes);
  std::string tag(tag_bytes, '\0');
  const auto sealed = run_gcm(true, key, nonce, plain, tag);
  if (!sealed) panic("OpenSSL cannot encrypt");
  return nonce + tag + *sealed;
}

std::optional<std::string> unseal(std::string_view key, std::string_view sealed) {
  if (sealed.size() < nonce_bytes + tag_bytes) return std::nullopt;
  std::string tag(sealed.substr(nonce_bytes, tag_bytes));
  return run_gcm(false, key, sealed.substr(0, nonce_bytes), sealed.substr(nonce_bytes + tag_bytes),
                 tag);
}

std::string random_bytes(size_t count) {
  std::string bytes(count, '\0');
  if (getrandom(bytes.data(), count, 0) != static_cast<ssize_t>(count)) panic("no random bytes");
  return bytes;
}

std::string hex(std::string_view bytes) {
  std::string out;
  for (const char byte : bytes) out += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return out;
}

std::string base64_encode(std::string_view bytes) {
  std::string out(((bytes.size() + 2) / 3 * 4) + 1, '\0');
  out.resize(EVP_EncodeBlock(bytes_of(out), bytes_of(bytes), static_cast<int>(bytes.size())));
  return out;
}

std::optional<std::string> base64_decode(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_last_not_of('=') + 1);
  const size_t padding = text.size() - digits.size();
  if (!is_word(digits, "+/") || text.size() % 4 != 0 || padding > 2) return std::nullopt;
  std::string out(text.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(bytes_of(out), bytes_of(text), static_cast<int>(text.size())) < 0) {
    return std::nullopt;
  }
  out.resize(out.size() - padding);
  return out;
}

}  // namespace paddock
