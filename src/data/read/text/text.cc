#include "data/read/text/text.h"

#include <simdjson.h>

namespace walnut::data {

std::string_view TrimPadded(std::string_view text) {
  const auto is_padding = [](char c) { return c == ' ' || c == '\t' || c == '\0'; };
  do {
    while (!text.empty() && is_padding(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_padding(text.back())) text.remove_suffix(1);
  } while (TakePrefix(text, kNoBreakSpace) || TakeSuffix(text, kNoBreakSpace));
  return text;
}

bool IsWordForMissing(std::string_view text) {
  return text == "NA" || text == "N/A" || text == "n/a" || text == "#N/A" || text == "<NA>" || text == "NULL" ||
         text == "null" || text == "\\N" || text == "None" || text == "NaN" || text == "nan" || text == "NaT";
}

bool IsUtf8(std::string_view text) { return text.empty() || simdjson::validate_utf8(text.data(), text.size()); }

std::string FromWindows1252(std::string_view text) {
  constexpr std::u16string_view kUnlikeLatin1 = u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";  // From 0x80 on.
  static_assert(kUnlikeLatin1.size() == 32);
  std::string utf8;
  for (const unsigned char byte : text) {
    const char16_t code = 0x80 <= byte && byte < 0xA0 ? kUnlikeLatin1[byte - 0x80] : byte;
    if (code >= 0x800) {
      utf8 += static_cast<char>(0xE0 | (code >> 12));
      utf8 += static_cast<char>(0x80 | ((code >> 6) & 0x3F));
    } else if (code >= 0x80) {
      utf8 += static_cast<char>(0xC0 | (code >> 6));
    }
    utf8 += static_cast<char>(code < 0x80 ? code : 0x80 | (code & 0x3F));
  }
  return utf8;
}

}  // namespace walnut::data
