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

}  // namespace walnut::data
