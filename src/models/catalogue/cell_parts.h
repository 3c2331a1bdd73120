// Divides a cell that holds several values, such as "Comedy|Drama".
#pragma once

#include <algorithm>
#include <string_view>

#include "core/function_ref.h"
#include "core/trim_and_wrap.h"

namespace walnut::models {

// A value is trimmed of these, which include the brackets and quotes of a list that was printed as ['a', 'b'].
inline constexpr std::string_view kAroundValue = " \t[]'\"";

// Visits the trimmed text between any two of the `separators`, even where it is empty.
inline void ForEachPart(std::string_view text, std::string_view separators, FunctionRef<void(std::string_view)> visit) {
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find_first_of(separators, begin), text.size());
    visit(Trimmed(text.substr(begin, end - begin), kAroundValue));
    begin = end + 1;
  }
}

}  // namespace walnut::models
