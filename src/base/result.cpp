#include "base/result.h"

#include <cstdlib>
#include <system_error>

#include "base/log.h"

namespace paddock {
namespace {

constexpr std::pair<Fault, std::string_view> fault_codes[] = {
    {Fault::Failed, "failed"},          {Fault::Invalid, "invalid"},
    {Fault::NotFound, "not-found"},     {Fault::Conflict, "conflict"},
    {Fault::Denied, "denied"},          {Fault::TooLarge, "too-large"},
    {Fault::Timeout, "timeout"},        {Fault::IsFolder, "is-folder"},
    {Fault::Unreachable, "unreachable"}};

}  // namespace

std::string_view fault_code(Fault kind) {
  for (const auto& [known, code] : fault_codes) {
    if (known == kind) return code;
  }
  return fault_code(Fault::Failed);
}

Fault fault_with_code(std::string_view code) {
  for (const auto& [kind, known] : fault_codes) {
    if (known == code) return kind;
  }
  return Fault::Failed;
}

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
