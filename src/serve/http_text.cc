#include "serve/http_text.h"

#include <fmt/chrono.h>

#include <algorithm>

#include "data/read/text/text.h"

namespace walnut::serve {

size_t EmptyLineBytes(std::string_view input) {
  size_t bytes = 0;
  while (data::TakePrefix(input, "\r\n")) bytes += 2;
  return bytes;
}

// uriparser would refuse a query with an unescaped `|`, which the server accepts in a relative URL.
bool SplitAbsoluteUrl(Request& request) {
  for (const std::string_view scheme : {"http://", "https://"}) {
    const std::string_view url = request.target;
    if (!data::SameIgnoringCase(url.substr(0, scheme.size()), scheme)) continue;
    const size_t end = std::min(url.find_first_of("/?", scheme.size()), url.size());
    const std::string_view authority = url.substr(scheme.size(), end - scheme.size());
    if (authority.empty() || authority.starts_with(':') || authority.find('@') != std::string_view::npos) return false;
    request.host = authority;
    request.target.replace(0, end, url.substr(end).starts_with('/') ? "" : "/");
    break;
  }
  return true;
}

std::string_view HttpDate::Of(std::time_t time) {
  if (time != time_) text_ = fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(time));
  time_ = time;
  return text_;
}

}  // namespace walnut::serve
