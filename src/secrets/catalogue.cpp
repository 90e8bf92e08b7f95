#include "secrets/catalogue.h"

#include <fnmatch.h>
#include <re2/re2.h>
#include <algorithm>
#include <array>
#include <cctype>
#include <deque>
#include "base/crypto.h"
#include "base/files.h"

namespace paddock::secrets {
namespace {

RE2::Options of_bytes() {
  RE2::Options options(RE2::Latin1);
  options.set_dot_nl(true);
  options.set_log_errors(false);
  return options;
}

std::string any_of(const Strings& expressions) {
  return fmt::format("(?:{})", join(expressions, ")|(?:"));
}

// It matches at least what the glob does.
std::string expression_for(std::string_view glob) {
  std::string expression;
  for (size_t i = 0; i < glob.size(); ++i) {
    const size_t closing = glob[i] == '[' ? glob.find(']', i + 2) : std::string_view::npos;
    if (closing != std::string_view::npos) {
      const std::string_view inner = glob.substr(i + 1, closing - i - 1);
      const bool is_plain =
          is_word(inner, "-_.") && RE2(fmt::format("[{}]", inner), RE2::Quiet).ok();
      expression += is_plain ? fmt::format("[{}]", inner) : ".+";
      i = closing;
    } else if (glob[i] == '*' || glob[i] == '?') {
      expression += glob[i] == '*' ? ".*" : ".";
    } else {
      expression += RE2::QuoteMeta(std::string(1, glob[i]));
    }
  }
  return expression;
}

// "apiKey", "api-key" and "//host/:api_key" all end in "API_KEY".
std::string in_capitals(std::string_view name) {
  std::string written;
  for (size_t i = 0; i < name.size(); ++i) {
    const auto letter = static_cast<unsigned char>(name[i]);
    if (i > 0 && std::isupper(letter) != 0 &&
        std::islower(static_cast<unsigned char>(name[i - 1])) != 0)
      written += '_';
    written += std::isalnum(letter) != 0 ? static_cast<char>(std::toupper(letter)) : '_';
  }
  return written;
}

bool fits_any(const Strings& globs, const std::string& text) {
  return std::ranges::any_of(
      globs, [&](const std::string& glob) { return fnmatch(glob.c_str(), text.c_str(), 0) == 0; });
}

void append(Strings& list, const Strings& more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace

struct Catalogue::FileNames {
  RE2 any;
  RE2 ending;  // of a copy
};

struct Catalogue::Expressions {
  RE2 names;
  RE2 public_names;
  RE2 public_values;
  RE2 any_shape;
  std::deque<RE2> shapes;  // one for each kind
};

std::shared_ptr<const Catalogue> Catalogue::with(const policy::SecretRules& added) {
  if (added != policy::SecretRules()) return std::make_shared<const Catalogue>(added);
  static const auto usual = std::make_shared<const Catalogue>(added);
  return usual;
}

Catalogue::Catalogue(const policy::SecretRules& added) : added_kinds_(added.keys.size()) {
  Strings names;
  Strings everything;
  for (const policy::SecretRules* rules : {&added, &policy::shipped_secret_rules()}) {
    for (const auto list :
         {&policy::SecretRules::show, &policy::SecretRules::show_files,
          &policy::SecretRules::copies, &policy::SecretRules::examples,
          &policy::SecretRules::dependencies, &policy::SecretRules::names,
          &policy::SecretRules::public_names, &policy::SecretRules::public_values}) {
      append(rules_.*list, rules->*list);
      everything.push_back(join(rules->*list, "\n"));
    }
    for (const auto& [name, kind] : rules->keys) {
      kinds_.push_back(kind);
      everything.push_back(kind.shape + join(kind.names, "\n"));
    }
    for (const std::string& format : policy::secret_formats) {
      if (!rules->files.contains(format)) continue;
      for (const std::string& glob : rules->files.at(format)) {
        formats_.emplace_back(workspace::PathPattern("/**/" + glob, "/"), format);
        names.push_back(expression_for(name_of(glob)));
        everything.push_back(format + glob);
      }
    }
  }
  Strings endings;
  for (const std::string& glob : rules_.copies) endings.push_back(expression_for(glob));
  file_names_.reset(
      new FileNames{{fmt::format("(?:{})(?:{})?", any_of(names), any_of(endings)), of_bytes()},
                    {fmt::format("(?:{})$", any_of(endings)), of_bytes()}});
  digest_ = sha256({join(everything, "\n\n")});
}

Catalogue::~Catalogue() = default;

const Catalogue::Expressions& Catalogue::expressions() const {
  std::call_once(compiled_, [this] {
    Strings shapes;
    for (const policy::KeyKind& kind : kinds_) {
      if (!kind.shape.empty()) shapes.push_back(kind.shape);
    }
    RE2::Options longest = of_bytes();
    longest.set_longest_match(true);
    expressions_.reset(new Expressions{{any_of(rules_.names), of_bytes()},
                                       {any_of(rules_.public_names), of_bytes()},
                                       {any_of(rules_.public_values), of_bytes()},
                                       {fmt::format(R"(\b(?:{}))", any_of(shapes)), longest}});
    for (const policy::KeyKind& kind : kinds_)
      expressions_->shapes.emplace_back(kind.shape, of_bytes());
  });
  return *expressions_;
}

bool Catalogue::may_concern(std::string_view path) const {
  return RE2::FullMatch(path.substr(path.rfind('/') + 1), file_names_->any);
}

std::string Catalogue::format_of(const std::string& path) const {
  std::string original = path;
  RE2::Replace(&original, file_names_->ending, "");
  for (const auto& [pattern, format] : formats_) {
    if (pattern.matches(original) || pattern.matches(path)) return format;
  }
  return {};
}

bool Catalogue::is_example(const std::string& path) const {
  return fits_any(rules_.examples, lower(name_of(path)));
}

bool Catalogue::is_in_dependency(std::string_view path) const {
  const std::string whole = fmt::format("/{}", path);
  return std::ranges::any_of(rules_.dependencies, [&](const std::string& folder) {
    return contains(whole, fmt::format("/{}/", folder));
  });
}

bool Catalogue::shows(std::string_view name) const {
  return !name.empty() && fits_any(rules_.show, std::string(name));
}

bool Catalogue::is_secret_name(std::string_view name) const {
  return !is_public_name(name) && RE2::PartialMatch(in_capitals(name), expressions().names);
}

bool Catalogue::is_public_name(std::string_view name) const {
  return RE2::PartialMatch(in_capitals(name), expressions().public_names);
}

bool Catalogue::is_public_value(std::string_view value) const {
  return RE2::FullMatch(value, expressions().public_values);
}

std::vector<Span> Catalogue::find_keys(std::string_view text) const {
  std::vector<Span> spans;
  re2::StringPiece found;
  for (size_t at = 0;
       expressions().any_shape.Match(text, at, text.size(), RE2::UNANCHORED, &found, 1);) {
    const auto begin = static_cast<size_t>(found.data() - text.data());
    spans.push_back({begin, begin + found.size()});
    at = std::max(spans.back().end, at + 1);
  }
  return spans;
}

Catalogue::Recognition Catalogue::recognise(std::string_view name, std::string_view value) const {
  Recognition recognition;
  const bool has_shape = RE2::FullMatch(value, expressions().any_shape);
  for (size_t i = 0; i < kinds_.size() && has_shape && !recognition.by_shape; ++i) {
    const RE2& shape = expressions().shapes[i];
    std::array<re2::StringPiece, 2> groups;
    if (!shape.Match(value, 0, value.size(), RE2::ANCHOR_BOTH, groups.data(), groups.size()))
      continue;
    recognition = {&kinds_[i], true, groups[1].data() == value.data() ? groups[1].size() : 0};
  }
  const auto named = std::ranges::find_if(
      kinds_, [&](const policy::KeyKind& kind) { return fits_any(kind.names, std::string(name)); });
  // A name that a profile gives is more to the point than a shape, and a shipped one is less.
  const bool name_decides = named != kinds_.end() &&
                            (recognition.kind == nullptr || recognition.kind->use.hosts.empty() ||
                             static_cast<size_t>(named - kinds_.begin()) < added_kinds_);
  if (name_decides) recognition.kind = &*named;
  return recognition;
}

}  // namespace paddock::secrets
