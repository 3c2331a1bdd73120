#include "io/percent_decoding.h"

#include <uriparser/Uri.h>

#include <algorithm>

namespace walnut::io {

std::optional<std::string> PercentDecoded(std::string_view encoded, PlusSign plus) {
  // uriparser would stop at a zero byte, so it gets each one encoded.
  std::string text;
  for (const char& byte : encoded) text += byte == '\0' ? "%00" : std::string_view(&byte, 1);

  // uriparser copies a malformed escape unchanged, which shows in the length: each valid one saves two bytes.
  const auto size = std::ssize(text) - 2 * std::ranges::count(text, '%');
  const char* end =
      uriUnescapeInPlaceExA(text.data(), plus == PlusSign::kSpace ? URI_TRUE : URI_FALSE, URI_BR_DONT_TOUCH);
  if (end - text.data() != size) return std::nullopt;
  text.resize(size);
  return text;
}

}  // namespace walnut::io
