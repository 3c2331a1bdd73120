#include "eval/report/html.h"

#include "data/read/text/text.h"

namespace walnut::eval {

std::string Html::Safe(std::string_view text) {
  constexpr std::string_view kReplacement = "&#xFFFD;";
  const bool is_utf8 = data::IsUtf8(text);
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

Html Section(std::string_view title, const Html& body) {
  return body.markup().empty() ? Html() : Html("<section><h2>{}</h2>\n{}</section>\n", title, body);
}

Html Note(std::string_view text) { return text.empty() ? Html() : Html(R"(<p class="note">{}</p>)", text); }

Html Fact(std::string_view label, std::string_view value) {
  return Html("<div><dt>{}</dt><dd>{}</dd></div>", label, value);
}

Html Facts(const Html& facts) { return Html("<dl>{}</dl>\n", facts); }

Html Halves(const Html& left, const Html& right) { return Html(R"(<div class="halves">{}{}</div>)", left, right); }

Html Table(const Html& head, const Html& rows) {
  return Html(R"(<div class="scroll"><table><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>)", head, rows);
}

}  // namespace walnut::eval
