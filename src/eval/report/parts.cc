#include "eval/report/parts.h"

namespace walnut::eval {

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
