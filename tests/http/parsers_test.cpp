#include <openssl/ssl.h>

#include "http/client_hello.h"
#include "http/frames.h"
#include "http/sse.h"
#include "support/testing.h"

namespace paddock::http {
namespace {

TEST(Sse, GivesTheSameEventsHoweverTheStreamIsSplit) {
  const std::string stream = ": note\n\nevent: a\r\ndata: 1\r\ndata:2\r\n\r\ndata: 3\r\revent: cut";
  for (size_t size = 1; size <= stream.size(); ++size) {
    SseSplitter splitter;
    std::vector<std::string> seen;
    std::string raw;
    for (size_t at = 0; at < stream.size(); at += size) {
      splitter.feed(stream.substr(at, size));
      while (const auto event = splitter.next()) {
        seen.push_back(event->name + "=" + event->data);
        raw += event->raw;
      }
    }
    EXPECT_THAT(seen, ElementsAre("=", "a=1\n2", "=3")) << size;
    EXPECT_EQ(raw.append(splitter.rest()), stream);
  }
}

TEST(Frames, AreTakenOnlyWhenWhole) {
  const std::string data(70000, '\0');
  const std::string bytes = encode_frame(FrameKind::Stderr, data);
  std::string buffer = bytes.substr(0, bytes.size() - 1);
  EXPECT_FALSE(take_frame(buffer));
  buffer = bytes + "x";
  EXPECT_EQ(take_frame(buffer)->data, data);
  EXPECT_EQ(buffer, "x");
}

std::string hello_for(const char* name) {
  SSL_CTX* context = SSL_CTX_new(TLS_client_method());
  SSL* ssl = SSL_new(context);
  SSL_set_bio(ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  if (name != nullptr) SSL_set_tlsext_host_name(ssl, name);
  SSL_connect(ssl);
  char* data = nullptr;
  const long size = BIO_get_mem_data(SSL_get_wbio(ssl), &data);
  std::string hello(data, size);
  SSL_free(ssl);
  SSL_CTX_free(context);
  return hello;
}

TEST(ClientHello, GivesItsNameOnceItIsWhole) {
  const std::string hello = hello_for("a.example");
  for (size_t size = 1; size < hello.size(); ++size) {
    EXPECT_EQ(*server_name_in_hello(hello.substr(0, size)), std::nullopt) << size;
  }
  EXPECT_EQ(*server_name_in_hello(hello), "a.example");
  EXPECT_EQ(*server_name_in_hello(hello_for(nullptr)), "");
  EXPECT_FALSE(server_name_in_hello("\x16 is not a handshake"));
}

TEST(ClientHello, IsReadAcrossRecords) {
  const std::string hello = hello_for("a.example");
  std::string records;
  for (size_t at = 5; at < hello.size(); at += 20) {
    const std::string piece = hello.substr(at, 20);
    records += hello.substr(0, 3) + '\0' + static_cast<char>(piece.size()) + piece;
  }
  EXPECT_EQ(*server_name_in_hello(records), "a.example");
}

}  // namespace
}  // namespace paddock::http
