#include "api/ports/page_name.h"

#include "base/result.h"
#include "base/text.h"

namespace paddock::api::ports {

std::optional<PageName> PageName::parse(std::string_view host, std::string_view domain) {
  constexpr size_t max_host_bytes = 260;
  if (host.size() > max_host_bytes) return std::nullopt;
  const std::string name = lower(host.substr(0, host.find(':')));
  const std::string suffix = fmt::format(".{}", domain);
  if (!name.ends_with(suffix)) return std::nullopt;
  const std::string labels = name.substr(0, name.size() - suffix.size());
  const Strings parts = split(labels, "-.");
  if (parts.size() < 2 || !is_word(labels, "-.")) return std::nullopt;
  const std::int64_t port = parse_number(parts[0]).value_or(0);
  PageName page{static_cast<std::uint16_t>(port), parts[1], parts.size() > 2 ? parts[2] : ""};
  if (port == 0 || page.beneath(domain) != name) return std::nullopt;
  return page;
}

std::string PageName::beneath(std::string_view domain) const {
  return fmt::format("{}-{}.{}{}{}", port, sandbox, key, key.empty() ? "" : ".", domain);
}

}  // namespace paddock::api::ports
