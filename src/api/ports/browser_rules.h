#pragma once

#include "http/message.h"

// What keeps an agent's pages from the proxy's cookies and from each other, in a browser.

namespace paddock::api::ports {

// A browser takes a cookie of such a name only from the very host that it is for. Every cookie
// whose name begins like this one's is the proxy's.
inline constexpr std::string_view login_cookie = "__Host-paddock";

// Removes the proxy's cookies from a request, and returns them by name.
StringMap take_own_cookies(http::Headers& request);

// A Set-Cookie value that also holds in a frame, for each site around the frame by itself.
std::string own_cookie(std::string_view name, std::string_view value, std::int64_t seconds);

// For a request that a cookie lets in. The browser adds that to whatever any page sends.
Status check_sent_by_own_page(const http::Headers& request);

// Takes from a page's reply whatever would act beyond its own origin.
void confine_reply(http::Headers& reply);

}  // namespace paddock::api::ports
