#include "http/libcurl.h"

#include "base/library.h"

namespace paddock::http {
namespace {

constexpr unsigned oldest_libcurl = 0x075800;

Error no_libcurl(std::string_view cause) {
  return fail(
      "the daemon needs libcurl 7.88 or later for this (on Debian, the package libcurl4): {}",
      cause);
}

template <class Function>
Status find_function(const Library& library, const char* name, Function*& function) {
  const Status found = library.find(name, function);
  return found ? found : no_libcurl(found.error().message);
}

}  // namespace

Result<Libcurl> Libcurl::load() {
  const auto loaded = Library::load("libcurl.so.4");
  if (!loaded) return no_libcurl(loaded.error().message);
  const Library& library = *loaded;

  decltype(&curl_version_info) version_info = nullptr;
  TRY(find_function(library, "curl_version_info", version_info));
  if (const auto* about = version_info(CURLVERSION_NOW); about->version_num < oldest_libcurl)
    return no_libcurl(fmt::format("the one here is {}", about->version));

  Libcurl curl;
  TRY(find_function(library, "curl_easy_cleanup", curl.easy_cleanup));
  TRY(find_function(library, "curl_easy_getinfo", curl.easy_getinfo));
  TRY(find_function(library, "curl_easy_init", curl.easy_init));
  TRY(find_function(library, "curl_easy_nextheader", curl.easy_nextheader));
  TRY(find_function(library, "curl_easy_setopt", curl.easy_setopt));
  TRY(find_function(library, "curl_easy_strerror", curl.easy_strerror));
  TRY(find_function(library, "curl_multi_add_handle", curl.multi_add_handle));
  TRY(find_function(library, "curl_multi_cleanup", curl.multi_cleanup));
  TRY(find_function(library, "curl_multi_info_read", curl.multi_info_read));
  TRY(find_function(library, "curl_multi_init", curl.multi_init));
  TRY(find_function(library, "curl_multi_perform", curl.multi_perform));
  TRY(find_function(library, "curl_multi_poll", curl.multi_poll));
  TRY(find_function(library, "curl_multi_remove_handle", curl.multi_remove_handle));
  TRY(find_function(library, "curl_multi_strerror", curl.multi_strerror));
  TRY(find_function(library, "curl_multi_wakeup", curl.multi_wakeup));
  TRY(find_function(library, "curl_slist_append", curl.slist_append));
  TRY(find_function(library, "curl_slist_free_all", curl.slist_free_all));

  decltype(&curl_global_init) global_init = nullptr;
  TRY(find_function(library, "curl_global_init", global_init));
  if (const CURLcode code = global_init(CURL_GLOBAL_DEFAULT); code != CURLE_OK)
    return fail("cannot set up libcurl: {}", curl.easy_strerror(code));
  return curl;
}

}  // namespace paddock::http
