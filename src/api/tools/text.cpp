#include "api/tools/text.h"

#include <boost/json/parse.hpp>

#include "base/json.h"
#include "base/text.h"

namespace paddock::api {

bool is_utf8(std::string_view bytes) {
  boost::system::error_code error;
  ignore(boost::json::parse(to_quoted(bytes), error));
  return !error;
}

std::string as_text(std::string_view bytes) {
  return is_utf8(bytes) ? std::string(bytes) : printable(bytes, "\n\r\t");
}

}  // namespace paddock::api
