#include <algorithm>
#include <random>

#include "policy/decision.h"
#include "support/testing.h"

namespace paddock::policy {
namespace {

// A model of how servers route a path. It works on lists of segments, and shares no code with
// PathReadings.
struct Server {
  int decodings_before_split = 0;
  int decodings_after_split = 0;
  bool windows = false;   // backslashes, any case, final dots and spaces
  bool servlet = false;   // ";parameters"
  bool reparses = false;  // what it has decoded is read as a URL again
  bool keeps_empty = false;

  static std::string decode(std::string text, int times) {
    for (; times > 0; --times) {
      for (size_t i = 0; i + 2 < text.size(); ++i) {
        if (text[i] != '%' || isxdigit(text[i + 1]) == 0 || isxdigit(text[i + 2]) == 0) continue;
        text.replace(i, 3, 1, static_cast<char>(std::stoi(text.substr(i + 1, 2), nullptr, 16)));
      }
    }
    return text;
  }

  Strings route(const std::string& sent) const {
    std::string path = decode(sent, decodings_before_split);
    if (reparses) path.resize(std::min(path.find_first_of("?#"), path.size()));
    Strings raw{""};
    for (const char c : path.substr(1)) {
      if (c == '/' || (windows && c == '\\')) {
        raw.emplace_back();
      } else {
        raw.back() += c;
      }
    }
    Strings segments;
    for (std::string segment : raw) {
      if (servlet) segment.resize(std::min(segment.find(';'), segment.size()));
      segment = decode(segment, decodings_after_split);
      while (windows && segment.ends_with(' ')) segment.pop_back();
      if (windows && segment != "..") segment.erase(segment.find_last_not_of(". ") + 1);
      if (segment == "..") {
        if (!segments.empty()) segments.pop_back();
      } else if (segment != "." && (keeps_empty || !segment.empty())) {
        segments.push_back(windows ? lower(segment) : segment);
      }
    }
    while (!segments.empty() && segments.back().empty()) segments.pop_back();
    return segments;
  }
};

std::vector<Server> all_servers() {
  std::vector<Server> servers;
  servers.reserve(96);
  for (int n = 0; n < 96; ++n) {
    servers.push_back(
        {n / 32, n / 16 % 2, n / 8 % 2 == 1, n / 4 % 2 == 1, n / 2 % 2 == 1, n % 2 == 1});
  }
  return servers;
}

bool lies_within(const Strings& pattern, const Strings& segments) {
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == "**") return true;
    if (i == segments.size() || (pattern[i] != "*" && pattern[i] != segments[i])) return false;
  }
  return pattern.size() == segments.size();
}

class Speller {
 public:
  explicit Speller(unsigned seed) : random_(seed) {}

  std::string pick(const Strings& choices) { return choices[random_() % choices.size()]; }

  // A path that is near to one within the pattern.
  std::string near(const Strings& pattern) {
    std::string path;
    for (const std::string& part : pattern) {
      path += path.empty() ? "/" : rarely({"%2f", "%2F", "\\", "%5c", "%252f"}, "/");
      path += rarely({"/", "./", "%2e/", "x/../", "x/%2e%2E/", "x/..;/", "x/..%20/", ";/", "../"});
      for (const char c : part.starts_with('*') ? pick({"x", "a%2fb", "..", ".", "y/z"}) : part) {
        const std::string plain(1, c);
        const bool letter = c >= 'g' && c <= 'z';
        path += letter
                    ? rarely({upper(plain), fmt::format("%{:x}", +c), fmt::format("%25{:x}", +c)},
                             plain)
                    : plain;
      }
      path += rarely({".", "%20", "%2e", ";v=1", "%3bv", "%3fq", "%23f", "x", "/"});
    }
    return path;
  }

 private:
  std::string rarely(const Strings& choices, const std::string& otherwise = "") {
    return random_() % 5 == 0 ? pick(choices) : otherwise;
  }

  std::mt19937 random_;
};

TEST(Readings, NoServerSeesADeniedPathOrLeavesAnAllowedOne) {
  const std::vector<Server> servers = all_servers();
  Speller speller(20);
  int hidden_denials = 0;
  int odd_grants = 0;
  int odd_passes = 0;
  for (int round = 0; round < 4000; ++round) {
    const std::string glob = speller.pick({"/sh", "/sh/**", "/r/*/k", "/r/*/k/**", "/r/s/*"});
    const Strings pattern = split(glob, "/");
    const std::string path = speller.near(pattern);
    const auto within = std::ranges::count_if(
        servers, [&](const Server& server) { return lies_within(pattern, server.route(path)); });
    const PathReadings readings(path);
    const bool odd = path.find_first_of("%;.\\") != std::string::npos;
    if (within > 0) {
      ASSERT_TRUE(readings.may_match(glob)) << path << " slips by " << glob;
      hidden_denials += matches_glob(glob, path) ? 0 : 1;
    }
    if (readings.surely_match(glob)) {
      ASSERT_EQ(within, std::ssize(servers)) << path << " leaves " << glob;
      odd_grants += odd ? 1 : 0;
    }
    odd_passes += odd && !readings.may_match(glob) ? 1 : 0;
  }
  // Neither refusing everything nor a tame generator would pass.
  EXPECT_GT(hidden_denials, 500);
  EXPECT_GT(odd_grants, 100);
  EXPECT_GT(odd_passes, 100);
}

TEST(Readings, KnownTricksMatchADenialAndOrdinaryPathsDoNot) {
  for (const char* path :
       {"/admin.", "/admin%20", "/admin%3fx", "//host/admin", "/ad%09min", "/%252561dmin",
        "/x/%c0%ae%c0%ae/admin", "/%u0061dmin", "/admin%00.png"}) {
    EXPECT_TRUE(PathReadings(path).may_match("/admin")) << path;
  }
  for (const char* path : {"/admins", "/a/admin", "/caf%C3%A9;v=1/a%20b./@s%2fp", "/a...b/..."}) {
    EXPECT_FALSE(PathReadings(path).may_match("/admin")) << path;
  }
  EXPECT_TRUE(PathReadings("/@s%2fp").surely_match("/@s%2fp"));
}

TEST(Readings, APathWithEndlessReadingsCouldBeAnything) {
  std::string layers = "/a/%";
  for (int i = 0; i < 4000; ++i) layers += "25";
  EXPECT_TRUE(PathReadings(layers).is_unbounded());
  EXPECT_TRUE(PathReadings("/a/%20" + std::string(16000, 'b')).surely_match("/a/*"));
}

TEST(Readings, AnOverrideCountsInAnySpelling) {
  const Rule get = *Rule::parse("GET a.example/open");
  const Rule removal = *Rule::parse("DELETE a.example");
  for (const char* query :
       {"_method=delete", "_METHOD=DELETE", "%5fmethod=%44ELETE", ".method=DELETE",
        "_method=GET&_method=DELETE", "a=1;_method=DELETE", "_method[]=DELETE",
        "$httpMethod=DELETE", "method=delete", "x-http-method-override=DELETE"}) {
    const RequestReadings request("GET", fmt::format("/open?{}", query));
    EXPECT_TRUE(request.may_match(removal) && !request.surely_match(get)) << query;
  }
  for (const char* name : {"X-HTTP-Method-Override", "x_http_method", "X.Method.Override"}) {
    RequestReadings request("GET", "/open");
    request.add_header(name, "GET, delete");
    EXPECT_TRUE(request.may_match(removal) && !request.surely_match(get)) << name;
  }
  RequestReadings request("GET", "/open?method=photos.search&pay_method=delete&_method=get");
  request.add_header("Access-Control-Request-Method", "DELETE");
  EXPECT_TRUE(request.surely_match(get) && !request.may_match(removal));
  request.add_header("X-Original-URL", "/admin?a");
  EXPECT_TRUE(request.may_match(*Rule::parse("a.example/admin")) && !request.surely_match(get));
}

TEST(Readings, ASuggestedRuleAllowsTheRequestAndNoOtherHost) {
  const Layer base{"p", "network.allow = ['PUT 8.0.0.0/none']"};
  const Profile profile = *combine({base});
  Speller speller(21);
  int suggested = 0;
  for (int round = 0; round < 300; ++round) {
    const std::string path = round % 3 == 0
                                 ? speller.pick({"/", "/8", "/8/x", "/a/", "/*", "/it's"})
                                 : speller.near({"r", "*"});
    const RequestReadings request("GET", path + speller.pick({"", "?_method=POST"}));
    const std::string rule = decide_request(profile, {"8.0.0.0", 443}, request).suggestion;
    if (rule.empty()) continue;
    ++suggested;
    const Profile wider = *combine({base, *allow_layer({rule})});
    ASSERT_TRUE(decide_request(wider, {"8.0.0.0", 443}, request).allowed) << rule;
    ASSERT_FALSE(decide_connection(wider, {"8.0.0.1", 443}).allowed) << rule;
    ASSERT_FALSE(decide_request(wider, {"8.0.0.0", 443}, {"GET", "/other/path"}).allowed) << rule;
  }
  EXPECT_GT(suggested, 100);
}

}  // namespace
}  // namespace paddock::policy
