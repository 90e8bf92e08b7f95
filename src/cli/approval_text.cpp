#include "cli/approval_text.h"

#include <fmt/format.h>

#include "base/units.h"

namespace paddock::cli {
namespace {

std::string barred(std::string_view text) {
  return "    | " + replace_all(printable(text, "\n"), "\n", "\n    | ") + "\n";
}

// Escapes are decoded, so that "\u0072m" is read as what it is.
std::string render_arguments(const Json& details) {
  const std::string raw = text_of(details, "arguments");
  const auto parsed = parse_json(raw);
  if (flag_of(details, "free_text") || !parsed || !parsed->is_object()) return barred(raw);
  std::string text;
  for (const auto& entry : parsed->get_object()) {
    const auto* value = entry.value().if_string();
    // Only a key stands outside the bar, so no value can pass for another argument.
    text += fmt::format("    {}:\n", printable(to_quoted(entry.key())));
    text += barred(value != nullptr ? std::string(*value) : to_text(entry.value()));
  }
  return text;
}

std::string render_request(const Json& details) {
  std::string text = barred(text_of(details, "method") + " " + text_of(details, "url"));
  for (const std::string& header : strings_of(details, "headers")) text += barred(header);
  const std::int64_t size = number_of(details, "body_bytes");
  if (size > 0) text += barred("\n" + text_of(details, "body"));
  if (flag_of(details, "body_is_cut"))
    text += fmt::format("  That is only the start of a body of {}.\n", format_size(size));
  return text;
}

}  // namespace

std::string render_approval(const contract::Approval& approval) {
  const Json details = approval.details;
  const std::string& kind = approval.kind;
  std::string text = fmt::format("{}  {} wants to ", approval.id, approval.sandbox);
  if (kind == "tool") {
    const std::string server = text_of(details, "server");
    text += printable(fmt::format("call the tool {}{}", to_text(member(details, "tool")),
                                  server.empty() ? "" : " of " + server));
    text += "\n" + render_arguments(details);
  } else if (kind == "request") {
    text += "send this request\n" + render_request(details);
  } else {
    text += printable(approval.summary) + ", and send it anything\n";
  }
  if (const Strings names = strings_of(details, "credentials"); !names.empty())
    text += printable("  with the credentials " + join(names, ", ")) + "\n";
  const std::int64_t waiting = approval.waiting;
  return text +
         printable(fmt::format("  rule: {}; {}denied by itself at {}Z", approval.rule,
                               waiting > 1 ? fmt::format("{} are waiting; ", waiting) : "",
                               approval.expires_at.substr(11, 8))) +
         "\n";
}

}  // namespace paddock::cli
