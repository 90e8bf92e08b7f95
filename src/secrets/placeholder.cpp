#include "secrets/placeholder.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <vector>
#include "base/crypto.h"
#include "base/text.h"

namespace paddock::secrets {
namespace {

constexpr size_t least_size = 16;

// The narrowest that fits comes first. On a telephone's keys, the digits spell the letters.
struct Alphabet {
  std::string_view letters;
  std::string_view mark;
};
constexpr std::array<Alphabet, 6> alphabets{
    {{"0123456789", "72336259"},
     {"0123456789abcdef", "72336259"},
     {"0123456789ABCDEF", "72336259"},
     {"0123456789abcdefghijklmnopqrstuvwxyz", "paddockx"},
     {"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", "PADDOCKX"},
     {"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "PADDOCKX"}}};

// The places of a key's own characters. None if it has others than a key's usual separators.
std::vector<size_t> places_in(std::string_view text) {
  const bool has_lines = contains(text, "\n") || contains(text, "\\n");
  const std::string_view kept = has_lines ? "-_.:=,\n\r\t " : "-_.:=";
  std::vector<size_t> places;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) == "\\n" || text.substr(i, 2) == "\\r") {
      ++i;
    } else if (is_word(text.substr(i, 1), "+/")) {
      places.push_back(i);
    } else if (kept.find(text[i]) == std::string_view::npos) {
      return {};
    }
  }
  return places;
}

// The first of `places` from which a mark fits; their number if there is none.
size_t room_for_mark(const std::vector<size_t>& places) {
  for (size_t i = 0; i + mark_size <= places.size(); ++i) {
    if (places[i + mark_size - 1] == places[i] + mark_size - 1) return i;
  }
  return places.size();
}

std::string disguised(std::string_view key, std::string_view secret, std::string_view hidden) {
  std::string text(hidden);
  std::vector<size_t> places = places_in(text);
  const auto fits = [&](const Alphabet& alphabet) {
    return !places.empty() && std::ranges::all_of(places, [&](size_t at) {
      return alphabet.letters.find(text[at]) != std::string_view::npos;
    });
  };
  const Alphabet& alphabet = *std::find_if(alphabets.begin(), alphabets.end() - 1, fits);
  if (places.size() < least_size || room_for_mark(places) == places.size()) {
    text.assign(std::max(least_size, hidden.size()), '0');
    places = places_in(text);
  }
  const std::string seed = hmac_sha256(key, secret);
  std::string bytes;
  while (bytes.size() < places.size()) bytes += hmac_sha256(seed, std::to_string(bytes.size()));
  for (size_t i = 0; i < places.size(); ++i) {
    text[places[i]] =
        alphabet.letters[static_cast<unsigned char>(bytes[i]) % alphabet.letters.size()];
  }
  // A strict reader of base64 wants the spare bits to be zero.
  if (text.ends_with('=')) text[places.back()] = 'A';
  return text.replace(places[room_for_mark(places)], mark_size, alphabet.mark);
}

}  // namespace

std::string placeholder_for(std::string_view key, std::string_view secret, size_t public_size) {
  if (secret.starts_with("eyJ") && split(secret, ".").size() == 3) {
    // {"alg":"HS256","typ":"JWT"} and {"iss":"paddock","exp":4102444800}, which is the year 2100.
    return "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJpc3MiOiJwYWRkb2NrIiwiZXhwIjo0MTAyNDQ0ODAwfQ." +
           disguised(key, secret, std::string(42, 'x') + "X").substr(0, 42) + "A";
  }
  return std::string(secret.substr(0, public_size)) +
         disguised(key, secret, secret.substr(public_size));
}

size_t find_mark(std::string_view text, size_t from) {
  for (size_t at = text.find_first_of("7pP", from); at != std::string_view::npos;
       at = text.find_first_of("7pP", at + 1)) {
    const std::string_view next = text.substr(at, mark_size);
    if (std::ranges::find(alphabets, next, &Alphabet::mark) != alphabets.end()) return at;
  }
  return std::string_view::npos;
}

}  // namespace paddock::secrets
