#include "egress/scrubber.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <map>

#include "base/crypto.h"
#include "base/json.h"
#include "base/text.h"

namespace paddock::egress {
namespace {

constexpr std::string_view alphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr unsigned all_six = 0x3F;
// Base64 may be broken into lines. A break is not looked for among a secret's first characters, or
// the end of every other line of text would be held back; the rest of it is a pattern of its own.
constexpr size_t first_break = 4;

enum Escapes : std::uint8_t { Percent = 1, Json = 2, Both = 3 };

// The value of a character of either base64 alphabet, or -1.
int sextet_of(int c) {
  static const auto table = [] {
    std::array<std::int8_t, 256> values{};
    values.fill(-1);
    for (size_t i = 0; i < alphabet.size(); ++i) values[alphabet[i]] = static_cast<std::int8_t>(i);
    values['-'] = 62;
    values['_'] = 63;
    return values;
  }();
  return c < 0 ? -1 : table[c];
}

// Bytes as they appear in base64 after `offset` other bytes of their group of three. Their first
// and last characters may be shared with their neighbours, and the masks say which bits are theirs.
struct Sextets {
  std::string values;
  unsigned first_mask = all_six;
  unsigned last_mask = all_six;

  static Sextets of(std::string_view bytes, size_t offset) {
    const size_t bits = 8 * (offset + bytes.size());
    Sextets found{base64_encode(std::string(offset, '\0').append(bytes)), all_six >> (2 * offset),
                  (all_six << ((6 - (bits % 6)) % 6)) & all_six};
    found.values = found.values.substr(offset, ((bits + 5) / 6) - offset);
    for (char& c : found.values) c = static_cast<char>(sextet_of(c));
    return found;
  }
};

// One character for all that a pattern may accept in the same place.
char folded(int c) {
  if (c == ' ' || c == '-') return '+';
  return static_cast<char>(c == '_' ? '/' : c);
}

bool is_line_end(int c) {
  return c == '\r' || c == '\n';
}

struct Pattern {
  Secret values;  // bytes, or sextets
  std::string replacement;
  bool same_length = false;
  size_t secret_size = 0;
  bool is_base64 = false;
  size_t offset = 0;
  unsigned first_mask = all_six;
  unsigned last_mask = all_six;
  bool is_ambiguous = false;  // it holds characters that could also begin an escape
  // What every match has after its first character, when it is folded and has lost its line ends.
  Secret key;

  void make_key() {
    std::string text;
    const std::string_view own = values.reveal();
    for (const char value : own.substr(1, own.size() - 2)) {
      const char c = is_base64 ? alphabet[value] : value;
      if (!is_line_end(c)) text += folded(c);
    }
    key = Secret(text);
    explicit_bzero(text.data(), text.size());
  }

  bool accepts(size_t index, int c) const {
    const std::string_view own = values.reveal();
    const auto wanted = static_cast<unsigned char>(own[index]);
    if (!is_base64) return c == wanted || (c == '+' && wanted == ' ');
    const unsigned mask = index == 0 ? first_mask : (index + 1 == own.size() ? last_mask : all_six);
    const int value = sextet_of(c);
    return value >= 0 && (static_cast<unsigned>(value) & mask) == wanted;
  }
};

// Reads one character at a time, undoing escapes.
class Cursor {
 public:
  static constexpr int end = -1;

  Cursor(std::string_view text, size_t at, unsigned escapes, bool last)
      : text_(text), at_(at), escapes_(escapes), last_(last) {}

  size_t at() const { return at_; }
  bool has_unescaped() const { return unescaped_ != 0; }
  bool has_read_json() const { return (unescaped_ & Json) != 0; }
  // Whether what was read depends on bytes that are still to come.
  bool is_starved() const { return starved_ && !last_; }

  int next() {
    if (at_ == text_.size()) {
      starved_ = true;
      return end;
    }
    const auto c = static_cast<unsigned char>(text_[at_++]);
    return c == '%' || c == '\\' ? after_mark(c) : c;
  }

  // The next character of a key.
  int next_folded() {
    int c = next();
    while (is_line_end(c)) c = next();
    return c == end ? end : static_cast<unsigned char>(folded(c));
  }

 private:
  int after_mark(int c) {
    if (c == '%' && (escapes_ & Percent) != 0 && follows("##")) return hex_byte(2, Percent);
    if (c != '\\' || (escapes_ & Json) == 0) return c;
    if (follows("u00##")) return hex_byte(5, Json);
    const size_t known =
        at_ < text_.size() ? std::string_view("/\\\"nr").find(text_[at_]) : SIZE_MAX;
    if (known == SIZE_MAX) return c;
    ++at_;
    unescaped_ |= Json;
    return "/\\\"\n\r"[known];
  }

  // '#' in the shape stands for a hex digit.
  bool follows(std::string_view shape) {
    for (size_t i = 0; i < shape.size(); ++i) {
      if (at_ + i == text_.size()) {
        starved_ = true;
        return false;
      }
      const char c = text_[at_ + i];
      if (shape[i] == '#' ? std::isxdigit(static_cast<unsigned char>(c)) == 0 : c != shape[i])
        return false;
    }
    return true;
  }

  int hex_byte(size_t length, Escapes kind) {
    unescaped_ |= kind;
    at_ += length;
    return std::stoi(std::string(text_.substr(at_ - 2, 2)), nullptr, 16);
  }

  std::string_view text_;
  size_t at_;
  unsigned escapes_;
  unsigned unescaped_ = 0;
  bool last_;
  bool starved_ = false;
};

// What the bytes around the secret decode to stays as it was. For that the replacement is padded
// to the secret's place in a group of three, unless the base64 ends with it.
std::string base64_replacement(const Pattern& pattern, int first, int last, Cursor& cursor) {
  Cursor ahead = cursor;
  const int following = ahead.next();
  const bool ends =
      !pattern.same_length && sextet_of(following) < 0 && following != '\r' && following != '\n';
  if (ahead.is_starved()) cursor = ahead;
  std::string bytes = pattern.replacement;
  while (!ends && bytes.size() % 3 != pattern.secret_size % 3) bytes += ' ';
  Sextets sextets = Sextets::of(bytes, pattern.offset);
  std::string& text = sextets.values;
  text.front() |= static_cast<char>(static_cast<unsigned>(sextet_of(first)) & ~pattern.first_mask);
  if (!ends)
    text.back() |= static_cast<char>(static_cast<unsigned>(sextet_of(last)) & ~pattern.last_mask);
  for (char& c : text) c = alphabet[c];
  if (!ends || (following != '=' && pattern.last_mask != all_six)) return text;

  const bool encoded = following == '=' && ahead.at() - cursor.at() == 3;
  if (following == '=') {
    cursor = ahead;
    if (pattern.last_mask == 0x30 && (ahead.next() == '=' || ahead.is_starved())) cursor = ahead;
  }
  for (size_t size = pattern.offset + text.size(); size % 4 != 0; ++size)
    text += encoded ? "%3D" : "=";
  return text;
}

// The replacement, if the pattern begins at the cursor, which then stands at its end.
std::optional<std::string> match(const Pattern& pattern, Cursor& cursor) {
  const size_t start = cursor.at();
  int first = 0;
  int c = 0;
  for (size_t i = 0; i < pattern.values.reveal().size(); ++i) {
    c = cursor.next();
    if (pattern.is_base64 && i >= first_break) {
      if (c == '\r') c = cursor.next();
      if (c == '\n') c = cursor.next();
    }
    if (!pattern.accepts(i, c)) return std::nullopt;
    if (i == 0) first = c;
  }
  std::string text =
      pattern.is_base64 ? base64_replacement(pattern, first, c, cursor) : pattern.replacement;
  if (!pattern.is_base64 && cursor.has_read_json()) {  // so that it stays within its string
    text = to_quoted(text);
    text = text.substr(1, text.size() - 2);
  }
  if (pattern.same_length) text.resize(cursor.at() - start, 'x');
  return text;
}

}  // namespace

// A place in the text passes three sieves before a pattern is tried there: its first two bytes, a
// hash of the start of its key, and the sorted keys.
struct Scrubber::Patterns {
  static constexpr size_t stem_size = 6;
  static constexpr unsigned stem_bits = 18;

  std::vector<std::shared_ptr<const Pattern>> list;
  std::bitset<1U << 8U> first_bytes;
  std::bitset<1U << 16U> openings;  // the pairs of bytes with which a pattern can begin
  std::bitset<1U << stem_bits> stems;
  std::multimap<std::string_view, const Pattern*> by_key;
  std::vector<const Pattern*> stemless;  // they are mostly line ends, and are always tried
  bool has_ambiguous = false;

  static std::array<size_t, 2> bits_of(std::uint64_t stem) {
    const std::uint64_t hash = stem * 0x9E3779B97F4A7C15;
    return {hash >> (64 - stem_bits), (hash >> (64 - (2 * stem_bits))) % (1U << stem_bits)};
  }

  void index(const Pattern& pattern) {
    has_ambiguous = has_ambiguous || pattern.is_ambiguous;
    const std::string_view key = pattern.key.reveal();
    if (key.size() < stem_size) {
      stemless.push_back(&pattern);
      return;
    }
    std::uint64_t stem = 0;
    for (const unsigned char c : key.substr(0, stem_size)) stem = (stem << 8U) | c;
    for (const size_t bit : bits_of(stem)) stems[bit] = true;
    by_key.emplace(key, &pattern);
  }

  void add(Pattern pattern) {
    std::vector<size_t> firsts;
    std::vector<size_t> seconds{'%', '\\'};
    for (int c = 0; c < 256; ++c) {
      if (pattern.accepts(0, c)) firsts.push_back(c);
      if (pattern.accepts(1, c)) seconds.push_back(c);
    }
    for (const size_t first : firsts) {
      first_bytes[first] = true;
      for (const size_t second : seconds) openings[(first << 8U) | second] = true;
    }
    pattern.make_key();
    index(*list.emplace_back(std::make_shared<const Pattern>(std::move(pattern))));
  }

  Patterns() {
    for (const unsigned char digit : std::string_view("0123456789abcdefABCDEF"))
      openings[('%' << 8U) | digit] = true;
    for (const unsigned char letter : std::string_view("u/\\\""))
      openings[('\\' << 8U) | letter] = true;
  }

  // The first place from `at` on where a pattern may begin. The last byte always may.
  size_t next_opening(std::string_view text, size_t at) const {
    const auto* bytes = reinterpret_cast<const unsigned char*>(text.data());
    while (at + 1 < text.size() && !openings[(size_t{bytes[at]} << 8U) | bytes[at + 1]]) ++at;
    return at;
  }

  struct Finding {
    bool undecided = false;
    size_t end = 0;  // of the longest match; 0 if there is none
    std::string replacement;
  };

  // Whether a key may begin with what the cursor reads next. Most places end here.
  bool has_stem(Cursor& cursor) const {
    std::uint64_t stem = 0;
    for (size_t i = 0; i < stem_size; ++i) {
      const int c = cursor.next_folded();
      if (c == Cursor::end) return cursor.is_starved();
      stem = (stem << 8U) | static_cast<unsigned>(c);
    }
    const auto bits = bits_of(stem);
    return cursor.is_starved() || (stems[bits[0]] && stems[bits[1]]);
  }

  // Gives `attempt` each pattern whose key agrees with the text, until it returns false.
  template <class Attempt>
  void follow_keys(Cursor& cursor, const Attempt& attempt) const {
    std::string key;
    for (auto entry = by_key.begin();;) {
      const int c = cursor.next_folded();
      if (cursor.is_starved()) {
        while (entry != by_key.end() && entry->first.starts_with(key) && attempt(*entry->second))
          ++entry;
        return;
      }
      if (c == Cursor::end || entry == by_key.end()) return;
      key += static_cast<char>(c);
      // `entry` is the first that goes on from the key so far.
      if (entry->first[key.size() - 1] != key.back()) {
        entry = by_key.lower_bound(key);
        if (entry == by_key.end() || !entry->first.starts_with(key)) return;
      }
      if (entry->first.size() > key.size()) continue;
      for (; entry != by_key.end() && entry->first == key; ++entry) {
        if (!attempt(*entry->second)) return;
      }
      if (entry == by_key.end() || !entry->first.starts_with(key)) return;
    }
  }

  // Tries the patterns that may begin at the cursor, and moves it. False if the first two sieves
  // have left none.
  bool look_with(Cursor& cursor, const Cursor& start, bool only_ambiguous, Finding& finding) const {
    const auto attempt = [&](const Pattern& pattern) {
      if (only_ambiguous && !pattern.is_ambiguous) return true;
      Cursor own = start;
      auto replacement = match(pattern, own);
      finding.undecided = finding.undecided || own.is_starved();
      if (replacement && own.at() > finding.end) {
        finding.end = own.at();
        finding.replacement = std::move(*replacement);
      }
      return !finding.undecided;
    };
    const int first = cursor.next();
    if (cursor.is_starved()) finding.undecided = true;
    if (finding.undecided || !first_bytes[first]) return false;
    for (const Pattern* pattern : stemless) attempt(*pattern);
    Cursor after_first = cursor;
    if (!has_stem(cursor)) return false;
    follow_keys(after_first, attempt);
    return true;
  }

  Finding look_at(std::string_view text, size_t at, bool last) const {
    Finding finding;
    const Cursor start(text, at, Both, last);
    Cursor cursor = start;
    const bool further_than_stem = look_with(cursor, start, false, finding);
    // What looks like an escape may be a secret's own characters.
    const bool may_differ = cursor.has_unescaped() || further_than_stem || !stemless.empty();
    for (unsigned escapes = 0; has_ambiguous && may_differ && escapes < Both; ++escapes) {
      const Cursor plainer(text, at, escapes, last);
      cursor = plainer;
      look_with(cursor, plainer, true, finding);
    }
    return finding;
  }
};

void Scrubber::add(std::string_view secret, const std::string& replacement, bool same_length) {
  if (secret.size() < Secret::distinctive_size) return;
  if (patterns_.use_count() != 1) {
    patterns_ = patterns_ ? std::make_shared<Patterns>(*patterns_) : std::make_shared<Patterns>();
  }
  std::string fitted = replacement.empty() ? "x" : replacement;
  if (same_length) fitted.resize(secret.size(), 'x');
  Pattern plain{Secret(secret), fitted, same_length, secret.size()};
  plain.is_ambiguous = secret.find_first_of("%\\") != std::string_view::npos;
  patterns_->add(std::move(plain));
  for (const size_t skipped : {0, 3}) {
    const std::string rest = fitted.size() > skipped ? fitted.substr(skipped) : fitted;
    for (size_t offset = 0; offset < 3; ++offset) {
      const Sextets sextets = Sextets::of(secret.substr(skipped), offset);
      patterns_->add({Secret(sextets.values), rest, same_length, secret.size(), true, offset,
                      sextets.first_mask, sextets.last_mask});
    }
  }
}

bool Scrubber::keeps_length() const {
  return same_length_ || !patterns_ ||
         std::all_of(patterns_->list.begin(), patterns_->list.end(),
                     [](const auto& pattern) { return pattern->same_length; });
}

std::string Scrubber::feed(std::string_view bytes, bool last) {
  if (!patterns_) return std::string(bytes);
  const std::string joined = held_.empty() ? "" : std::exchange(held_, {}).append(bytes);
  const std::string_view text = joined.empty() ? bytes : joined;
  std::string out;
  size_t copied = 0;
  size_t at = 0;
  while ((at = patterns_->next_opening(text, at)) < text.size()) {
    Patterns::Finding finding = patterns_->look_at(text, at, last);
    if (finding.undecided) break;
    if (finding.end == 0) {
      ++at;
      continue;
    }
    if (same_length_) finding.replacement.resize(finding.end - at, 'x');
    out.append(text, copied, at - copied).append(finding.replacement);
    copied = at = finding.end;
  }
  held_ = text.substr(at);
  out.append(text, copied, at - copied);
  return out;
}

}  // namespace paddock::egress
