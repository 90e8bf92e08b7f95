#include "http/java_store.h"

#include <openssl/sha.h>

#include <array>

#include "base/crypto.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

namespace paddock::http {
namespace {

constexpr std::uint32_t magic = 0xFEEDFEED;
constexpr std::uint32_t format_version = 2;
constexpr std::uint32_t trusted_certificate = 2;

std::string big_endian(std::uint64_t number, int bytes) {
  std::string out;
  while (bytes-- > 0) out += static_cast<char>(number >> (8 * bytes));
  return out;
}

std::string counted(std::string_view data, int length_bytes) {
  return big_endian(data.size(), length_bytes).append(data);
}

Strings certificates_of(std::string_view pem) {
  constexpr std::string_view begin = "-----BEGIN CERTIFICATE-----";
  Strings certificates;
  for (size_t from = pem.find(begin); from != std::string_view::npos; from = pem.find(begin)) {
    pem.remove_prefix(from + begin.size());
    std::string encoded(pem.substr(0, pem.find('-')));
    std::erase_if(encoded, [](char c) { return c <= ' '; });
    auto der = base64_decode(encoded);
    if (der && !der->empty()) certificates.push_back(std::move(*der));
  }
  return certificates;
}

// The format ends with a digest that is salted with a fixed phrase and the password in UTF-16.
// The password is the one that every JDK's own store has.
std::string checksum(std::string_view body) {
  std::string salted;
  for (const char c : std::string_view("changeit")) salted += big_endian(c, 2);
  salted.append("Mighty Aphrodite").append(body);
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(salted.data()), salted.size(), digest.data());
  return {digest.begin(), digest.end()};
}

}  // namespace

std::string java_store_of(std::string_view bundle) {
  const Strings certificates = certificates_of(bundle);
  std::string store =
      big_endian(magic, 4) + big_endian(format_version, 4) + big_endian(certificates.size(), 4);
  size_t number = 0;
  for (const std::string& der : certificates) {
    store += big_endian(trusted_certificate, 4);
    store += counted(fmt::format("paddock-{}", ++number), 2);
    store += big_endian(0, 8);  // no date, so that the same bundle gives the same file
    store += counted("X.509", 2);
    store += counted(der, 4);
  }
  return store + checksum(store);
}

std::string java_store_file(const std::string& bundle_file) {
  return bundle_file + ".jks";
}

Status publish_java_store(const std::string& bundle_file) {
  ASSIGN(const std::string bundle, read_file(bundle_file, 32 * mib));
  const std::string store = java_store_of(bundle);
  const auto present = read_file(java_store_file(bundle_file), store.size());
  if (present && *present == store) return done;
  return replace_file(java_store_file(bundle_file), store, 0644);
}

}  // namespace paddock::http
