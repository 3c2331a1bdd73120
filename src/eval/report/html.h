// An HTML builder that escapes text by default, and the pieces that the report's sections are made of.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace walnut::eval {

// Only a string literal or another Html goes in as markup. Every other string is escaped:
//
//   page.Add("<li>{}: {:.2f}</li>", title, score);
class Html {
 public:
  class Literal {
   public:
    consteval Literal(const char* text) : text_(text) {}  // NOLINT(google-explicit-constructor): admits literals only.
    const char* text() const { return text_; }

   private:
    const char* text_;
  };

  Html() = default;

  template <typename... Args>
  explicit Html(Literal format, const Args&... args) {
    Add(format, args...);
  }

  template <typename... Args>
  Html& Add(Literal format, const Args&... args) {
    Append(format.text(), Safe(args)...);
    return *this;
  }

  // Takes a literal as it is, without treating its braces as format fields.
  static Html Verbatim(Literal markup) {
    Html html;
    html.markup_ = markup.text();
    return html;
  }

  const std::string& markup() const { return markup_; }

 private:
  static std::string Safe(std::string_view text);
  static std::string_view Safe(const Html& html) { return html.markup_; }
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  static Number Safe(Number number) {
    return number;
  }

  template <typename... Args>
  void Append(const char* format, const Args&... args) {
    markup_ += fmt::vformat(format, fmt::make_format_args(args...));
  }

  std::string markup_;
};

// Returns a titled card for the page, or nothing if `body` is empty.
Html Section(std::string_view title, const Html& body);

// Returns a paragraph in small print, or nothing if `text` is empty.
Html Note(std::string_view text);

// Fact returns one labelled figure, and Facts arranges several in a grid.
Html Fact(std::string_view label, std::string_view value);
Html Facts(const Html& facts);

// Places two charts side by side, or one above the other in a narrow window.
Html Halves(const Html& left, const Html& right);

// Returns a table that scrolls sideways if it does not fit. `head` is <th> cells, and `rows` is <tr> rows.
Html Table(const Html& head, const Html& rows);

}  // namespace walnut::eval
