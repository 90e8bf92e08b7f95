#include "secrets/masking.h"

#include <algorithm>
#include <set>
#include "base/encoding.h"
#include "secrets/formats.h"
#include "secrets/placeholder.h"

namespace paddock::secrets {
namespace {

// More would take too long.
constexpr size_t max_searched_values = 200;
constexpr size_t max_searched_bytes = 256 * kib;

// A short word, as a local database's password often is, also names its user and the project.
bool is_telling(std::string_view value) {
  return value.size() >= Secret::distinctive_size ||
         (value.size() >= 10 && value.find_first_of("0123456789") != std::string_view::npos);
}

// What Windows saves as UTF-16 is shown as UTF-8. Any other text keeps its bytes.
Result<std::string> as_bytes_to_read(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) return as_plain_text(bytes);
  return std::string(bytes);
}

// A password is no safer for standing in a second place, such as an address on localhost.
void add_repeats(std::string_view text, std::vector<Suspect>& suspects) {
  if (text.size() > max_searched_bytes) return;
  std::map<size_t, Suspect> all;
  std::set<std::string_view> values;
  for (const Suspect& suspect : suspects) all[suspect.span.begin] = suspect;
  for (const Suspect& suspect : suspects) {
    const std::string_view value = text.substr(suspect.span.begin, suspect.span.size());
    if (values.size() == max_searched_values) break;
    if (!is_telling(value) || !values.insert(value).second) continue;
    for (size_t at = text.find(value); at != std::string_view::npos;
         at = text.find(value, at + value.size())) {
      const auto next = all.lower_bound(at);
      if ((next == all.end() || next->first >= at + value.size()) &&
          (next == all.begin() || std::prev(next)->second.span.end <= at))
        all[at] = {.span = {at, at + value.size()}, .name = suspect.name};
    }
  }
  suspects.clear();
  for (auto& [begin, suspect] : all) suspects.push_back(std::move(suspect));
}

policy::Credential use_of(const Catalogue::Recognition& recognition, const Suspect& suspect) {
  policy::Credential use =
      recognition.kind != nullptr ? recognition.kind->use : policy::Credential();
  if (suspect.host.empty() || use.type != policy::Credential::Type::Token) return use;
  const auto named = policy::Rule::parse(suspect.host);
  if (!named || contains(suspect.host, "*") || std::ranges::count(use.hosts, *named) > 0)
    return use;
  // A key of that shape is also one of a company's own server, and then not for the public one.
  use.hosts = {*named};
  return use;
}

bool goes_no_further(const Key& now, const Key& before) {
  return std::ranges::all_of(now.use.hosts, [&](const policy::Rule& host) {
    return std::ranges::count(before.use.hosts, host) > 0;
  });
}

// The known placeholders in a text, by where they begin.
std::map<size_t, const Key*> placeholders_in(std::string_view text, const KeyRing& known) {
  constexpr size_t telling_size = mark_size + 4;
  std::multimap<std::string_view, const Key*> by_mark;
  for (const auto& [placeholder, key] : known)
    by_mark.emplace(std::string_view(placeholder).substr(find_mark(placeholder), telling_size),
                    &key);
  std::map<size_t, const Key*> found;
  size_t free_from = 0;
  for (size_t at = find_mark(text); at != std::string_view::npos; at = find_mark(text, at + 1)) {
    const auto [first, last] = by_mark.equal_range(text.substr(at, telling_size));
    for (auto each = first; each != last; ++each) {
      const std::string& placeholder = each->second->placeholder;
      const size_t lead = find_mark(placeholder);
      if (at < free_from + lead || text.substr(at - lead, placeholder.size()) != placeholder)
        continue;
      found[at - lead] = each->second;
      free_from = at - lead + placeholder.size();
    }
  }
  return found;
}

size_t count_marks(std::string_view text) {
  size_t count = 0;
  for (size_t at = find_mark(text); at != std::string_view::npos; at = find_mark(text, at + 1))
    ++count;
  return count;
}

// The text with those keys in place of their placeholders, and where each then begins.
std::pair<std::string, std::vector<size_t>> with_keys(std::string_view edited,
                                                      const std::map<size_t, const Key*>& places) {
  std::string text;
  std::vector<size_t> begins;
  size_t from = 0;
  for (const auto& [at, key] : places) {
    text += edited.substr(from, at - from);
    begins.push_back(text.size());
    text += key->written->reveal();
    from = at + key->placeholder.size();
  }
  return {text.append(edited.substr(from)), std::move(begins)};
}

}  // namespace

std::string Key::value() const {
  return is_in_url ? percent_decode(written->reveal()) : std::string(written->reveal());
}

Result<Masked> Masking::mask(std::string_view real) const {
  ASSIGN(const std::string text, as_bytes_to_read(real));
  ASSIGN(std::vector<Suspect> suspects, find_suspects(catalogue_, format_, text));
  std::erase_if(suspects, [&](const Suspect& suspect) {
    const std::string_view value =
        std::string_view(text).substr(suspect.span.begin, suspect.span.size());
    return find_mark(value) != std::string_view::npos || contains(value, "paddock-placeholder-");
  });
  add_repeats(text, suspects);
  Masked masked;
  size_t from = 0;
  for (const Suspect& suspect : suspects) {
    const std::string_view value =
        std::string_view(text).substr(suspect.span.begin, suspect.span.size());
    const Catalogue::Recognition recognition = catalogue_.recognise(suspect.name, value);
    masked.keys.push_back(
        {.name = suspect.name,
         .written = std::make_shared<const Secret>(value),
         .placeholder = placeholder_for(salt_, value, recognition.public_size),
         .span = suspect.span,
         .use = use_of(recognition, suspect),
         .is_well_known = recognition.by_shape || suspect.name == private_key_name,
         .is_in_url = suspect.is_in_url,
         .is_in_comment = suspect.is_in_comment});
    masked.text.append(text, from, suspect.span.begin - from)
        .append(masked.keys.back().placeholder);
    from = suspect.span.end;
  }
  masked.text.append(text, from);
  return masked;
}

Result<Masking::Unmasked> Masking::unmask(std::string_view real, std::string_view edited,
                                          const KeyRing& known) const {
  ASSIGN(Masked before, mask(real));
  KeyRing ring = known;
  for (const Key& key : before.keys) {
    std::vector<policy::Rule>& hosts =
        ring.try_emplace(key.placeholder, key).first->second.use.hosts;
    hosts.insert(hosts.end(), key.use.hosts.begin(), key.use.hosts.end());
  }
  std::map<size_t, const Key*> places = placeholders_in(edited, ring);
  constexpr int max_rounds = 4;
  // Leaving one key out can change what the others are taken for.
  for (int round = 0; round < max_rounds; ++round) {
    auto [text, begins] = with_keys(edited, places);
    ASSIGN(const Masked after, mask(text));
    std::map<size_t, const Key*> masked_at;
    for (const Key& key : after.keys) masked_at[key.span.begin] = &key;
    std::map<size_t, const Key*> safe;
    auto begin = begins.begin();
    for (const auto& [at, key] : places) {
      const auto again = masked_at.find(*begin++);
      if (again != masked_at.end() && again->second->placeholder == key->placeholder &&
          goes_no_further(*again->second, *key))
        safe[at] = key;
    }
    if (std::exchange(places, safe).size() != safe.size()) continue;

    std::set<std::string_view> kept;
    for (const Key& key : after.keys) kept.insert(key.placeholder);
    std::erase_if(before.keys, [&](const Key& key) { return kept.contains(key.placeholder); });
    if (before.keys.empty() || count_marks(text) <= count_marks(real))
      return Unmasked{std::move(text), std::move(before.keys)};
    break;
  }
  return fail(Fault::Conflict, "it would put a placeholder in the place of a key");
}

}  // namespace paddock::secrets
