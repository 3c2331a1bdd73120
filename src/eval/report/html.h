// Markup that cannot be mixed up with text, and the pieces that the report's sections are made of.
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

  // A literal whose braces are its own.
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

// A card on the page, or nothing if `body` is empty.
Html Section(std::string_view title, const Html& body);

// A paragraph in small print, or nothing if `text` is empty.
Html Note(std::string_view text);

// A labelled figure, and a grid of them.
Html Fact(std::string_view label, std::string_view value);
Html Facts(const Html& facts);

// Two charts side by side, or in a narrow window one above the other.
Html Halves(const Html& left, const Html& right);

// A table that scrolls sideways where it does not fit. `head` is <th> cells, and `rows` is <tr> rows.
Html Table(const Html& head, const Html& rows);

}  // namespace walnut::eval
