// The pieces that the report's sections are made of.
#pragma once

#include <string_view>

#include "eval/report/html.h"

namespace walnut::eval {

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
