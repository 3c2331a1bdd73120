#include "eval/report/html.h"

#include <simdjson.h>

namespace walnut::eval {

std::string Html::Safe(std::string_view text) {
  constexpr std::string_view kReplacement = "&#xFFFD;";
  const bool is_utf8 = simdjson::validate_utf8(text.data(), text.size());
  std::string safe;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '&' || c == '<' || c == '>' || c == '"' || c == '\'') {
      safe += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '"' ? "&quot;" : "&#39;";
    } else if (byte < ' ') {
      safe += ' ';
    } else if (byte >= 0x80 && !is_utf8) {
      safe += kReplacement;
    } else {
      safe += c;
    }
  }
  return safe;
}

}  // namespace walnut::eval
