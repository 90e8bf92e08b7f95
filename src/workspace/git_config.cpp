#include "workspace/git_config.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/units.h"

namespace paddock::workspace {
namespace {

// Every key repeats its section, so a small file could grow large.
constexpr size_t max_key_bytes = 16 * mib;

class ConfigScanner {
 public:
  explicit ConfigScanner(std::string_view text)
      : text_(text), at_(text.starts_with("\xEF\xBB\xBF") ? 3 : 0) {}

  size_t place() const { return at_; }

  // Passes blanks and comments. False at the end.
  bool find_next() {
    for (; at_ < text_.size(); next()) {
      if (peek() == '#' || peek() == ';') pass_comment();
      if (!is_blank(peek()) && peek() != '\n') return true;
    }
    return false;
  }

  bool is_at_header() const { return peek() == '['; }

  std::optional<GitConfig::Key> header() {
    next();
    GitConfig::Key key{.section = lower(word("-."))};
    if (const size_t dot = key.section.find('.'); dot != std::string::npos) {
      key.subsection = key.section.substr(dot + 1);
      key.section.resize(dot);
    } else if (is_blank(peek())) {
      while (is_blank(peek())) next();
      if (next() != '"') return std::nullopt;
      key.subsection.emplace();
      for (char c = next(); c != '"'; c = next()) {
        if (c == '\\') c = next();
        if (c == '\n') return std::nullopt;
        *key.subsection += c;
      }
    }
    if (key.section.empty() || next() != ']') return std::nullopt;
    return key;
  }

  std::string word(std::string_view extra) {
    std::string found;
    while (at_ < text_.size() && is_word(text_.substr(at_, 1), extra)) found += next();
    return found;
  }

  // What follows a name, up to the end of its line.
  std::optional<std::string> value() {
    while (is_blank(peek())) next();
    if (peek() == '\n') return "true";
    if (next() != '=') return std::nullopt;
    std::string found;
    std::string blanks;
    bool is_quoted = false;
    while (peek() != '\n') {
      const char c = next();
      if (!is_quoted && (c == '#' || c == ';')) {
        pass_comment();
      } else if (!is_quoted && is_blank(c)) {
        if (!found.empty()) blanks += c;
      } else {
        found += std::exchange(blanks, {});
        if (c == '"') is_quoted = !is_quoted;
        if (c == '\\' && !unescape_into(found)) return std::nullopt;
        if (c != '"' && c != '\\') found += c;
      }
    }
    if (is_quoted) return std::nullopt;
    return found;
  }

 private:
  static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

  // The end of the text, and a CRLF, read as the end of a line.
  char peek() const {
    return at_ == text_.size() || text_.substr(at_).starts_with("\r\n") ? '\n' : text_[at_];
  }
  char next() {
    const char c = peek();
    if (at_ < text_.size()) at_ += text_[at_] == c ? 1 : 2;
    return c;
  }
  void pass_comment() {
    while (peek() != '\n') next();
  }
  bool unescape_into(std::string& found) {
    const char c = next();
    const size_t known = std::string_view("ntb\"\\").find(c);
    if (known != std::string_view::npos) found += "\n\t\b\"\\"[known];
    return known != std::string_view::npos || c == '\n';
  }

  std::string_view text_;
  size_t at_;
};

std::string escape_quotes(std::string_view text) {
  return replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"");
}

std::string lines_for(const GitConfig::Key& key, const Strings& values) {
  std::string lines;
  for (const std::string& value : values) {
    const char* quote = is_word(value, "-_./:@+*") ? "" : "\"";
    lines += fmt::format("\n\t{} = {}{}{}", key.name, quote,
                         replace_all(escape_quotes(value), "\n", "\\n"), quote);
  }
  return lines;
}

std::string header_for(const GitConfig::Key& key) {
  return key.subsection ? fmt::format("[{} \"{}\"]", key.section, escape_quotes(*key.subsection))
                        : fmt::format("[{}]", key.section);
}

GitConfig::Key section_around(const GitConfig::Key& key) {
  return {key.section, key.subsection};
}

}  // namespace

std::string GitConfig::Key::text() const {
  return fmt::format("{}.{}{}", section, subsection ? *subsection + "." : "", name);
}

Result<GitConfig> GitConfig::parse(std::string text) {
  GitConfig config;
  config.text_ = std::move(text);
  const Error unreadable = fail(Fault::Invalid, "it is not a git configuration");
  if (config.text_.find('\0') != std::string::npos) return unreadable;
  ConfigScanner scanner(config.text_);
  std::optional<Key> key;
  size_t key_bytes = 0;
  for (size_t gap = 0; scanner.find_next(); gap = scanner.place()) {
    const size_t begin = scanner.place();
    if (scanner.is_at_header()) {
      key = scanner.header();
      if (!key) return unreadable;
    } else {
      if (!key) return unreadable;
      key->name = lower(scanner.word("-"));
      auto value = scanner.value();
      if (key->name.empty() || !value) return unreadable;
      config.settings_[*key].push_back(std::move(*value));
    }
    key_bytes += sizeof(Piece) + key->text().size();
    if (key_bytes > max_key_bytes) return fail(Fault::TooLarge, "it has too many settings");
    config.pieces_.push_back({*key, gap, begin, scanner.place()});
  }
  return config;
}

const Strings& GitConfig::values(const Key& key) const {
  static const Strings none;
  const auto found = settings_.find(key);
  return found == settings_.end() ? none : found->second;
}

GitConfig::Settings GitConfig::changes_since(const GitConfig& before) const {
  Settings changes;
  for (const Settings* side : {&settings_, &before.settings_}) {
    for (const auto& [key, unused] : *side) {
      if (values(key) != before.values(key)) changes[key] = values(key);
    }
  }
  return changes;
}

std::string GitConfig::with(const Settings& changes) const {
  std::map<Key, std::string> added;  // by section
  std::map<Key, bool> is_emptied;    // likewise
  for (const auto& [key, list] : changes) {
    added[section_around(key)] += lines_for(key, list);
    is_emptied.try_emplace(section_around(key), true).first->second &= list.empty();
  }
  // New lines go after a section's last setting, where they win over what is included before it.
  std::map<Key, const Piece*> last;
  for (const Piece& piece : pieces_) {
    if (piece.key.name.empty()) continue;
    last[section_around(piece.key)] = &piece;
    if (!changes.contains(piece.key)) is_emptied[section_around(piece.key)] = false;
  }
  std::string edited;
  for (const Piece& piece : pieces_) {
    const Key section = section_around(piece.key);
    const bool is_dropped =
        piece.key.name.empty() ? is_emptied[section] : changes.contains(piece.key);
    const std::string_view gap = std::string_view(text_).substr(piece.gap, piece.begin - piece.gap);
    if (!is_dropped || !trim(gap).empty()) edited += gap;
    if (!is_dropped) edited.append(text_, piece.begin, piece.end - piece.begin);
    if (last[section] != &piece || added[section].empty()) continue;
    // A value that ends the file with a backslash would take the next line in.
    if (edited.ends_with('\\')) edited += '\n';
    edited += std::exchange(added[section], {});
  }
  edited.append(text_, pieces_.empty() ? 0 : pieces_.back().end);
  if (edited.ends_with('\\')) edited += "\n\n";
  if (!edited.empty() && !edited.ends_with('\n')) edited += '\n';
  for (const auto& [section, lines] : added) {
    if (!lines.empty()) edited += header_for(section) + lines + "\n";
  }
  return edited;
}

Result<GitLock> GitLock::take(const Fd& folder, const std::string& name) {
  TRY(open_without_links(folder.get(), name + ".lock", O_WRONLY | O_CREAT | O_EXCL, 0600));
  return GitLock(folder.get(), name + ".lock");
}

GitLock::~GitLock() {
  if (folder_ >= 0) unlinkat(folder_, name_.c_str(), 0);
}

}  // namespace paddock::workspace
