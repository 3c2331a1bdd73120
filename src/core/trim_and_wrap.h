// Trimming and word wrapping.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace walnut {

// Returns `text` without the run of `characters` at either end.
inline std::string_view Trimmed(std::string_view text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

// Breaks `text` at spaces into lines of at most `width` columns, and keeps its own line breaks. A longer word stays
// whole. The caller has used `indent` columns of the first line, and the other lines start with that many spaces.
// `columns_of` measures a word.
inline std::string Wrapped(std::string_view text, size_t indent, size_t (*columns_of)(std::string_view),
                           size_t width = 100) {
  std::string lines;
  size_t used = indent;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find_first_of(" \n", begin), text.size());
    const std::string_view word = text.substr(begin, end - begin);
    const size_t columns = columns_of(word);
    if (begin > 0) {
      const bool breaks = text[begin - 1] == '\n' || used + 1 + columns > width;
      lines += breaks ? '\n' + std::string(indent, ' ') : " ";
      used = breaks ? indent : used + 1;
    }
    lines += word;
    used += columns;
  }
  return lines;
}

}  // namespace walnut
