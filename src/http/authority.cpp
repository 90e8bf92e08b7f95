#include "http/authority.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <ctime>
#include <map>

#include "base/crypto.h"
#include "base/files.h"
#include "base/process.h"

namespace paddock::http {
namespace {

template <auto Free>
struct Freer {
  void operator()(auto* object) const { Free(object); }
};
using Key = std::unique_ptr<EVP_PKEY, Freer<EVP_PKEY_free>>;
using Certificate = std::unique_ptr<X509, Freer<X509_free>>;
using Bio = std::unique_ptr<BIO, Freer<BIO_free>>;

constexpr long day = 86400;
constexpr size_t max_cached_leaves = 1024;

Error openssl_error(std::string_view attempt) {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return fail("{}: {}", attempt, reason != nullptr ? reason : "OpenSSL failed");
}

Key new_key() {
  return Key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
}

bool lasts(const X509* certificate, long seconds) {
  std::time_t then = std::time(nullptr) + seconds;
  return X509_cmp_time(X509_get0_notAfter(certificate), &then) > 0;
}

struct Order {
  std::string name;
  long lifetime;
  std::vector<std::pair<int, std::string>> extensions;
};

// With no issuer, the certificate signs itself.
Result<Certificate> issue(const Order& order, EVP_PKEY* key, X509* issuer, EVP_PKEY* signer) {
  Certificate owned(X509_new());
  X509* certificate = owned.get();
  if (issuer == nullptr) issuer = certificate;
  std::uint64_t serial = 0;
  random_bytes(7).copy(reinterpret_cast<char*>(&serial), 7);
  bool ok = certificate != nullptr && key != nullptr &&
            X509_set_version(certificate, X509_VERSION_3) == 1 &&
            ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial + 1) == 1 &&
            X509_gmtime_adj(X509_getm_notBefore(certificate), -day) != nullptr &&
            X509_gmtime_adj(X509_getm_notAfter(certificate), order.lifetime) != nullptr &&
            X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                       reinterpret_cast<const unsigned char*>(order.name.c_str()),
                                       -1, -1, 0) == 1 &&
            X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
            X509_set_pubkey(certificate, key) == 1;

  // Strict verifiers, such as Python's, insist on both key identifiers.
  auto extensions = order.extensions;
  extensions.emplace_back(NID_subject_key_identifier, "hash");
  extensions.emplace_back(NID_authority_key_identifier, "keyid:always");
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [nid, value] : extensions) {
    X509_EXTENSION* made =
        ok ? X509V3_EXT_conf_nid(nullptr, &context, nid, value.c_str()) : nullptr;
    ok = made != nullptr && X509_add_ext(certificate, made, -1) == 1;
    X509_EXTENSION_free(made);
  }
  if (!ok || X509_sign(certificate, signer, EVP_sha256()) == 0) {
    return openssl_error("cannot make a certificate");
  }
  return owned;
}

Status create_authority(const std::string& file) {
  const Key key = new_key();
  const Order order{"Paddock jail authority " + hex(random_bytes(4)),
                    3650 * day,
                    {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                     {NID_key_usage, "critical,keyCertSign,cRLSign"}}};
  ASSIGN(const Certificate certificate, issue(order, key.get(), nullptr, key.get()));
  const Bio pem(BIO_new(BIO_s_secmem()));
  if (PEM_write_bio_X509(pem.get(), certificate.get()) != 1 ||
      PEM_write_bio_PrivateKey(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1) {
    return openssl_error("cannot encode the certificate authority");
  }
  char* data = nullptr;
  const long size = BIO_get_mem_data(pem.get(), &data);
  return replace_file(file, {data, static_cast<size_t>(size)});
}

// The certificates of a PEM file, without any key that lies between them.
Result<std::string> certificates_in(const std::string& file) {
  constexpr std::string_view begin = "-----BEGIN CERTIFICATE-----";
  constexpr std::string_view end = "-----END CERTIFICATE-----";
  ASSIGN(const std::string pem, read_file(file, 16 * mib));
  std::string kept;
  for (size_t from = pem.find(begin); from != std::string::npos;) {
    const size_t to = pem.find("-----", from + begin.size());
    if (to == std::string::npos) break;
    kept.append(pem, from, to - from).append(end).append("\n");
    from = pem.find(begin, to);
  }
  if (kept.empty()) return fail(Fault::Invalid, "{} holds no PEM certificate", file);
  return kept;
}

Status publish(const std::string& file, const std::string& text) {
  const auto present = read_file(file, text.size());
  if (present && *present == text) return done;
  return replace_file(file, text, 0644);
}

// A session that has application data is kept to HTTP/1.
int choose_protocol(SSL* ssl, const unsigned char** out, unsigned char* out_size,
                    const unsigned char* offered, unsigned offered_size, void* /*argument*/) {
  std::string_view list = "\x02h2\x08http/1.1\x08http/1.0";
  if (SSL_get_app_data(ssl) != nullptr) list.remove_prefix(3);
  const auto* ours = reinterpret_cast<const unsigned char*>(list.data());
  const int result =
      SSL_select_next_proto(const_cast<unsigned char**>(out), out_size, ours,
                            static_cast<unsigned>(list.size()), offered, offered_size);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace

struct Authority::State {
  std::string folder;
  Certificate certificate;
  Key key;
  Key leaf_key = new_key();
  std::unique_ptr<SSL_CTX, Freer<SSL_CTX_free>> context{SSL_CTX_new(TLS_server_method())};
  std::map<std::string, Certificate> leaves;

  Status load(const std::string& file) {
    const Bio pem(BIO_new_file(file.c_str(), "re"));
    certificate.reset(pem ? PEM_read_bio_X509(pem.get(), nullptr, nullptr, nullptr) : nullptr);
    key.reset(pem ? PEM_read_bio_PrivateKey(pem.get(), nullptr, nullptr, nullptr) : nullptr);
    if (certificate && key && context && leaf_key) return done;
    return openssl_error(fmt::format("cannot load {} (delete it to get a new one)", file));
  }
};

Authority::Authority(std::unique_ptr<State> state) : state_(std::move(state)) {}
Authority::~Authority() = default;

Result<std::unique_ptr<Authority>> Authority::open(const std::string& folder,
                                                   const std::string& roots, const Strings& extra) {
  TRY(make_private_folders(folder));
  const std::string file = folder + "/authority.key";
  auto state = std::make_unique<State>();
  state->folder = folder;
  if (exists(file)) TRY(state->load(file));
  if (!state->certificate || !lasts(state->certificate.get(), 365 * day)) {
    TRY(create_authority(file));
    TRY(state->load(file));
  }

  SSL_CTX* context = state->context.get();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
  // One context serves every host and sandbox, so no session may be resumed.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_alpn_select_cb(context, choose_protocol, nullptr);

  std::unique_ptr<Authority> authority(new Authority(std::move(state)));
  ASSIGN(std::string own, certificates_in(file));
  ASSIGN(const std::string others, certificates_in(roots));
  for (const std::string& path : extra) {
    ASSIGN(const std::string more, certificates_in(path));
    own += more;
  }
  TRY(publish(authority->certificate_file(), own));
  TRY(publish(authority->bundle_file(), own.ends_with(others) ? own : own + others));
  return authority;
}

std::string Authority::certificate_file() const {
  return state_->folder + "/ca.pem";
}

std::string Authority::bundle_file() const {
  return state_->folder + "/bundle.pem";
}

Result<SslPtr> Authority::new_session(const std::string& host) {
  if (state_->leaves.size() >= max_cached_leaves) state_->leaves.clear();
  Certificate& leaf = state_->leaves[host];
  if (!leaf || !lasts(leaf.get(), day)) {
    const Order order{host.substr(0, 64),
                      30 * day,
                      {{NID_basic_constraints, "critical,CA:FALSE"},
                       {NID_key_usage, "critical,digitalSignature"},
                       {NID_ext_key_usage, "serverAuth"},
                       {NID_subject_alt_name, (Address::parse(host) ? "IP:" : "DNS:") + host}}};
    ASSIGN(leaf,
           issue(order, state_->leaf_key.get(), state_->certificate.get(), state_->key.get()));
  }
  SslPtr ssl(SSL_new(state_->context.get()));
  if (!ssl ||
      SSL_use_cert_and_key(ssl.get(), leaf.get(), state_->leaf_key.get(), nullptr, 1) != 1) {
    return openssl_error("cannot start a TLS session");
  }
  SSL_set_accept_state(ssl.get());
  return ssl;
}

Result<SslPtr> Authority::new_http1_session(const std::string& host) {
  ASSIGN(SslPtr ssl, new_session(host));
  SSL_set_app_data(ssl.get(), this);
  return ssl;
}

Result<std::string> find_trusted_roots() {
  if (std::string named = environment_variable("SSL_CERT_FILE"); !named.empty()) return named;
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (exists(file)) return std::string(file);
  }
  return fail("no trusted certificates; install ca-certificates or set SSL_CERT_FILE");
}

}  // namespace paddock::http
