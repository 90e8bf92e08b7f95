#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "http/curl_engine.h"
#include "http/libcurl.h"

namespace paddock::http {

// Puts one try into libcurl's terms, and its outcome back into ours.
class CurlExchange {
 public:
  CurlExchange(const Libcurl& curl, const Try& attempt)
      : curl_(curl), attempt_(attempt), easy_(curl.easy_init()) {}
  CurlExchange(const CurlExchange&) = delete;
  ~CurlExchange();

  // The handle to run, which lasts as long as this object.
  Result<CURL*> prepare(const std::string& roots_file);
  // Once it has run.
  Result<Reply> outcome(CURLcode code);

 private:
  template <class Value>
  void set(CURLoption option, Value value);
  void set_list(CURLoption option, const Strings& lines);
  template <class Value>
  Value info(CURLINFO what) const;

  void set_route();
  void set_trust(const std::string& roots_file);
  void set_request();
  Error failure(CURLcode code) const;

  static curl_socket_t open_socket(void* self, curlsocktype purpose, curl_sockaddr* target);
  static size_t take_body(char* data, size_t unit, size_t count, void* self);

  const Libcurl& curl_;
  const Try& attempt_;
  CURL* easy_;
  std::vector<curl_slist*> lists_;
  CURLcode refused_option_ = CURLE_OK;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  std::string body_;
  bool is_too_large_ = false;
};

}  // namespace paddock::http
