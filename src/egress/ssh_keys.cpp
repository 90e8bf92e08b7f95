#include "egress/ssh_keys.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>

#include <array>
#include <vector>

#include "base/crypto.h"
#include "base/secret.h"
#include "base/text.h"
#include "egress/ssh_wire.h"

namespace paddock::egress {
namespace {

template <auto Free>
struct Freer {
  void operator()(auto* object) const { Free(object); }
};
template <class T, auto Free>
using Owned = std::unique_ptr<T, Freer<Free>>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Number = Owned<BIGNUM, BN_clear_free>;

constexpr std::string_view ed25519 = "ssh-ed25519";
constexpr std::string_view rsa = "ssh-rsa";

struct Curve {
  std::string_view type;
  std::string_view name;
  const char* group;
  const char* digest;
};
constexpr std::array<Curve, 3> curves{{{"ecdsa-sha2-nistp256", "nistp256", "prime256v1", "SHA256"},
                                       {"ecdsa-sha2-nistp384", "nistp384", "secp384r1", "SHA384"},
                                       {"ecdsa-sha2-nistp521", "nistp521", "secp521r1", "SHA512"}}};

const Curve* curve_of(std::string_view type_or_group) {
  for (const Curve& curve : curves) {
    if (curve.type == type_or_group || curve.group == type_or_group) return &curve;
  }
  return nullptr;
}

// The hash that a signature of this name uses. Ed25519 takes none.
const char* digest_of(std::string_view algorithm) {
  if (const Curve* curve = curve_of(algorithm)) return curve->digest;
  if (algorithm == ed25519) return nullptr;
  return algorithm == "rsa-sha2-256" ? "SHA256" : "SHA512";
}

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* space_in(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

// A failure left in OpenSSL's queue would be taken for that of the thread's next TLS call.
Cleanup forget_openssl_errors() {
  return Cleanup(ERR_clear_error);
}

Number to_number(std::string_view bytes) {
  Number number(BN_bin2bn(bytes_of(bytes), static_cast<int>(bytes.size()), nullptr));
  if (!number) panic("out of memory");
  return number;
}

// SSH's numbers are signed, so one whose top bit is set starts with a zero.
std::string from_number(const BIGNUM* number) {
  if (number == nullptr) return {};
  std::string bytes(static_cast<size_t>(BN_num_bits(number) / 8) + 1, '\0');
  BN_bn2binpad(number, space_in(bytes), static_cast<int>(bytes.size()));
  return bytes;
}

// Makes a key from its parts, which must outlive this.
class KeyBuilder {
 public:
  const BIGNUM* add(const char* name, Number number) {
    OSSL_PARAM_BLD_push_BN(parts_.get(), name, number.get());
    return numbers_.emplace_back(std::move(number)).get();
  }
  const BIGNUM* read(const char* name, SshReader& reader) {
    return add(name, to_number(reader.string()));
  }
  void read_point(const Curve& curve, SshReader& reader) {
    reader.string();  // the curve's name again
    const std::string_view point = reader.string();
    OSSL_PARAM_BLD_push_utf8_string(parts_.get(), OSSL_PKEY_PARAM_GROUP_NAME, curve.group, 0);
    OSSL_PARAM_BLD_push_octet_string(parts_.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(),
                                     point.size());
  }
  Key build(const char* algorithm, int selection) {
    const Owned<OSSL_PARAM, OSSL_PARAM_free> list(OSSL_PARAM_BLD_to_param(parts_.get()));
    const Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context(
        EVP_PKEY_CTX_new_from_name(nullptr, algorithm, nullptr));
    EVP_PKEY* key = nullptr;
    if (list && context && EVP_PKEY_fromdata_init(context.get()) == 1) {
      EVP_PKEY_fromdata(context.get(), &key, selection, list.get());
    }
    return Key(key);
  }

 private:
  Owned<OSSL_PARAM_BLD, OSSL_PARAM_BLD_free> parts_{OSSL_PARAM_BLD_new()};
  std::vector<Number> numbers_;
};

Key public_key(std::string_view blob) {
  SshReader reader(blob);
  const std::string_view type = reader.string();
  KeyBuilder builder;
  if (type == ed25519) {
    const std::string_view point = reader.string();
    if (!reader.finished()) return {};
    return Key(
        EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, bytes_of(point), point.size()));
  }
  if (const Curve* curve = curve_of(type)) {
    builder.read_point(*curve, reader);
    return reader.finished() ? builder.build("EC", EVP_PKEY_PUBLIC_KEY) : Key();
  }
  // The jail chooses this key, and with it what a check costs.
  const int exponent_bits = BN_num_bits(builder.read(OSSL_PKEY_PARAM_RSA_E, reader));
  const int bits = BN_num_bits(builder.read(OSSL_PKEY_PARAM_RSA_N, reader));
  const bool usable = type == rsa && exponent_bits <= 64 && bits >= 1024 && bits <= 16384;
  return usable && reader.finished() ? builder.build("RSA", EVP_PKEY_PUBLIC_KEY) : Key();
}

Key read_private_rsa(SshReader& reader) {
  KeyBuilder builder;
  builder.read(OSSL_PKEY_PARAM_RSA_N, reader);
  builder.read(OSSL_PKEY_PARAM_RSA_E, reader);
  const BIGNUM* d = builder.read(OSSL_PKEY_PARAM_RSA_D, reader);
  builder.read(OSSL_PKEY_PARAM_RSA_COEFFICIENT1, reader);
  // OpenSSL also wants d modulo each factor less one, which OpenSSH does not store.
  const Owned<BN_CTX, BN_CTX_free> context(BN_CTX_new());
  for (const auto& [factor, exponent] :
       {std::pair(OSSL_PKEY_PARAM_RSA_FACTOR1, OSSL_PKEY_PARAM_RSA_EXPONENT1),
        std::pair(OSSL_PKEY_PARAM_RSA_FACTOR2, OSSL_PKEY_PARAM_RSA_EXPONENT2)}) {
    const Number less_one(BN_dup(builder.read(factor, reader)));
    Number rest = to_number("");
    if (!context || !less_one || BN_sub_word(less_one.get(), 1) != 1) return {};
    BN_set_flags(less_one.get(), BN_FLG_CONSTTIME);
    if (BN_div(nullptr, rest.get(), d, less_one.get(), context.get()) != 1) return {};
    builder.add(exponent, std::move(rest));
  }
  return builder.build("RSA", EVP_PKEY_KEYPAIR);
}

Error needs_own_agent(std::string_view why) {
  return fail(Fault::Invalid,
              "{}: add it to your own ssh-agent, and use from = \"env:SSH_AUTH_SOCK\"", why);
}

// The format is described in OpenSSH's PROTOCOL.key.
Result<Key> read_openssh(std::string_view armoured) {
  constexpr std::string_view magic("openssh-key-v1\0", 15);
  const std::string digits = join(split(armoured.substr(0, armoured.find('-')), " \t\r\n"), "");
  const Secret bytes(base64_decode(digits).value_or(""));
  if (!bytes.reveal().starts_with(magic)) return Key();
  SshReader file(bytes.reveal().substr(magic.size()));
  const std::string_view cipher = file.string();
  if (file.ok() && cipher != "none") return needs_own_agent("the key has a passphrase");
  file.string();  // the key derivation,
  file.string();  // its options,
  file.number();  // the number of keys,
  file.string();  // and the public key
  SshReader reader(file.string());
  reader.number();  // two numbers that tell a wrong passphrase
  reader.number();
  const std::string_view type = reader.string();
  if (type.starts_with("sk-")) return needs_own_agent("the key is on a hardware token");
  if (type == rsa) return read_private_rsa(reader);
  if (const Curve* curve = curve_of(type)) {
    KeyBuilder builder;
    builder.read_point(*curve, reader);
    builder.read(OSSL_PKEY_PARAM_PRIV_KEY, reader);
    return reader.ok() ? builder.build("EC", EVP_PKEY_KEYPAIR) : Key();
  }
  reader.string();
  const std::string_view seed_and_point = reader.string();
  if (type != ed25519 || seed_and_point.size() != 64) return Key();
  return Key(EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, bytes_of(seed_and_point), 32));
}

Result<Key> read_private_key(std::string_view text) {
  constexpr std::string_view label = "BEGIN OPENSSH PRIVATE KEY-----";
  if (const size_t start = text.find(label); start != std::string_view::npos) {
    return read_openssh(text.substr(start + label.size()));
  }
  if (contains(text, "BEGIN ENCRYPTED") || contains(text, "4,ENCRYPTED")) {
    return needs_own_agent("the key has a passphrase");
  }
  if (text.starts_with("ssh-") || text.starts_with("ecdsa-")) {
    return fail(Fault::Invalid, "this is a public key; name the file without .pub");
  }
  const Owned<BIO, BIO_free> input(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
  const auto no_prompt = [](char*, int, int, void*) { return -1; };
  return Key(input ? PEM_read_bio_PrivateKey(input.get(), nullptr, no_prompt, nullptr) : nullptr);
}

// Empty for a kind of key that SSH does not know.
std::string blob_of(const EVP_PKEY* key) {
  const auto number = [&](const char* name) {
    BIGNUM* value = nullptr;
    EVP_PKEY_get_bn_param(key, name, &value);
    return from_number(Number(value).get());
  };
  if (EVP_PKEY_is_a(key, "RSA") == 1) {
    return ssh_strings({rsa, number(OSSL_PKEY_PARAM_RSA_E), number(OSSL_PKEY_PARAM_RSA_N)});
  }
  std::string point(256, '\0');
  size_t size = 0;
  if (EVP_PKEY_get_octet_string_param(key, OSSL_PKEY_PARAM_PUB_KEY, space_in(point), point.size(),
                                      &size) != 1) {
    return {};
  }
  point.resize(size);
  if (EVP_PKEY_is_a(key, "ED25519") == 1) return ssh_strings({ed25519, point});
  std::array<char, 64> group{};
  EVP_PKEY_get_group_name(key, group.data(), group.size(), nullptr);
  const Curve* curve = curve_of(group.data());
  return curve != nullptr ? ssh_strings({curve->type, curve->name, point}) : "";
}

// OpenSSL writes an ECDSA signature's two numbers in DER, and SSH as two strings.
std::string ecdsa_from_der(std::string_view der) {
  const unsigned char* cursor = bytes_of(der);
  const Owned<ECDSA_SIG, ECDSA_SIG_free> pair(
      d2i_ECDSA_SIG(nullptr, &cursor, static_cast<long>(der.size())));
  if (!pair) return {};
  return ssh_strings(
      {from_number(ECDSA_SIG_get0_r(pair.get())), from_number(ECDSA_SIG_get0_s(pair.get()))});
}

std::string ecdsa_to_der(std::string_view strings) {
  SshReader reader(strings);
  Number r = to_number(reader.string());
  Number s = to_number(reader.string());
  const Owned<ECDSA_SIG, ECDSA_SIG_free> pair(ECDSA_SIG_new());
  if (!reader.finished() || !pair) return {};
  ECDSA_SIG_set0(pair.get(), r.release(), s.release());
  std::string der(static_cast<size_t>(std::max(i2d_ECDSA_SIG(pair.get(), nullptr), 0)), '\0');
  unsigned char* cursor = space_in(der);
  if (!der.empty()) i2d_ECDSA_SIG(pair.get(), &cursor);
  return der;
}

}  // namespace

Result<SshPrivateKey> SshPrivateKey::parse(std::string_view text) {
  const Cleanup tidy = forget_openssl_errors();
  ASSIGN(Key key, read_private_key(text));
  SshPrivateKey parsed;
  if (key) parsed.blob_ = blob_of(key.get());
  if (!public_key(parsed.blob_)) {
    return fail(Fault::Invalid,
                "expected a whole Ed25519, ECDSA or RSA private key, in OpenSSH's format or PEM");
  }
  parsed.key_ = std::move(key);
  return parsed;
}

Result<std::string> SshPrivateKey::sign(std::string_view data, std::uint32_t flags) const {
  const Cleanup tidy = forget_openssl_errors();
  std::string_view algorithm = SshReader(blob_).string();
  if (algorithm == rsa) {
    if ((flags & (ssh_rsa_sha256 | ssh_rsa_sha512)) == 0) {
      return fail(Fault::Invalid, "RSA with SHA-1 is not offered");
    }
    algorithm = (flags & ssh_rsa_sha256) != 0 ? "rsa-sha2-256" : "rsa-sha2-512";
  }
  const Owned<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
  std::string value(static_cast<size_t>(EVP_PKEY_get_size(key_.get())), '\0');
  size_t size = value.size();
  if (!context ||
      EVP_DigestSignInit_ex(context.get(), nullptr, digest_of(algorithm), nullptr, nullptr,
                            key_.get(), nullptr) != 1 ||
      EVP_DigestSign(context.get(), space_in(value), &size, bytes_of(data), data.size()) != 1) {
    return fail("OpenSSL cannot sign with this key");
  }
  value.resize(size);
  return ssh_strings({algorithm, curve_of(algorithm) != nullptr ? ecdsa_from_der(value) : value});
}

bool verify_ssh_signature(std::string_view blob, std::string_view signature,
                          std::string_view data) {
  const Cleanup tidy = forget_openssl_errors();
  const Key key = public_key(blob);
  const std::string_view type = SshReader(blob).string();
  SshReader reader(signature);
  const std::string_view algorithm = reader.string();
  std::string value(reader.string());
  const bool fits =
      type == rsa ? algorithm == "rsa-sha2-256" || algorithm == "rsa-sha2-512" : algorithm == type;
  if (!key || !fits || !reader.finished()) return false;
  if (curve_of(type) != nullptr) value = ecdsa_to_der(value);
  // Some servers leave out an RSA signature's leading zeros.
  const auto size = static_cast<size_t>(EVP_PKEY_get_size(key.get()));
  if (type == rsa && value.size() < size) value.insert(0, size - value.size(), '\0');
  const Owned<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
  return context &&
         EVP_DigestVerifyInit_ex(context.get(), nullptr, digest_of(algorithm), nullptr, nullptr,
                                 key.get(), nullptr) == 1 &&
         EVP_DigestVerify(context.get(), bytes_of(value), value.size(), bytes_of(data),
                          data.size()) == 1;
}

std::string without_certificate(std::string_view blob) {
  constexpr std::string_view suffix = "-cert-v01@openssh.com";
  SshReader reader(blob);
  std::string_view type = reader.string();
  if (!type.ends_with(suffix)) return std::string(blob);
  type.remove_suffix(suffix.size());
  reader.string();  // the nonce
  std::string plain = ssh_strings({type, reader.string()});
  if (type != ed25519) plain += ssh_strings({reader.string()});
  return plain;
}

std::string ssh_fingerprint(std::string_view blob) {
  return "SHA256:" + replace_all(base64_encode(sha256({blob})), "=", "");
}

}  // namespace paddock::egress
