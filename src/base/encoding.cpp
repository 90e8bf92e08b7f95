#include "base/encoding.h"

#include <iconv.h>

#include "base/text.h"

namespace paddock {

Result<std::string> as_plain_text(std::string_view bytes) {
  std::string text(bytes);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    std::string converted(text.size() * 2, '\0');
    char* in = text.data();
    char* out = converted.data();
    size_t in_left = text.size();
    size_t out_left = converted.size();
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<std::intptr_t>(converter) != -1) {
      iconv(converter, &in, &in_left, &out, &out_left);
      iconv_close(converter);
    }
    if (in_left != 0) return fail(Fault::Invalid, "cannot read this UTF-16; save it as UTF-8");
    text = converted.substr(0, converted.size() - out_left);
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

}  // namespace paddock
