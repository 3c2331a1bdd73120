// Decodes the percent-encoding of RFC 3986, which URLs and the metadata of model files use.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace walnut::io {

// A plus sign stands for a space in the query of a URL, and for itself everywhere else.
enum class PlusSign { kLiteral, kSpace };

// Returns the decoded bytes, which need not be UTF-8, or nothing if a % is not followed by two hexadecimal digits.
std::optional<std::string> PercentDecoded(std::string_view encoded, PlusSign plus = PlusSign::kLiteral);

}  // namespace walnut::io
