#pragma once

#include <string_view>
#include <vector>

#include "policy/path.h"
#include "policy/rule.h"

namespace paddock::policy {

// All that a server might take one request to ask for. Beside its own method and path, these are
// the ones that it names in an override header or query field.
class RequestReadings {
 public:
  RequestReadings(std::string_view method, std::string_view target);
  void add_header(std::string_view name, std::string_view value);

  // In upper case, the request's own first.
  const Strings& methods() const { return methods_; }

  // The request's own, as sent.
  const std::string& path() const { return paths_.front().as_sent(); }

  // These look at the rule's methods and path, and not at its host.
  bool surely_match(const Rule& rule) const;
  bool may_match(const Rule& rule) const;

  // Whether some server might hand the request's body to git's receive-pack.
  bool may_name_receive_pack() const;

 private:
  void add_method(std::string_view method);

  Strings methods_;
  std::vector<PathReadings> paths_;
  bool mentions_receive_pack_ = false;  // in the query or the content type
};

}  // namespace paddock::policy
