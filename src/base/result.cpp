#include "base/result.h"

#include <cstdlib>
#include <system_error>

#include "base/log.h"

namespace paddock {

Error Error::within(std::string_view context) const {
  return {fmt::format("{}: {}", context, message), kind, code};
}

Error error_from_code(int code, std::string_view attempt) {
  return {fmt::format("{}: {}", attempt, std::generic_category().message(code)), Fault::Failed,
          code};
}

void panic(std::string_view why) {
  log_line(fmt::format("internal error: {}", why));
  std::abort();
}

}  // namespace paddock
