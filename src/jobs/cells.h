// Users' text, made fit for where it is going.
#pragma once

#include <string>
#include <string_view>

namespace walnut::jobs {

// Whether a spreadsheet would take the cell for a formula. A plain number with a sign is not one.
bool LooksLikeFormula(std::string_view cell);

// Appends a cell of CSV, quoted if it has to be. Unless `raw`, one that looks like a formula gets a leading
// apostrophe, and then this returns true.
bool AppendCsvCell(std::string_view cell, bool raw, std::string& out);

// Appends a JSON string. A byte that is not UTF-8 becomes the lone surrogate U+DC00 + byte, as in Python's
// surrogateescape, so that no two ids are written alike.
void AppendJsonString(std::string_view text, std::string& out);

// For a terminal: control characters, marks that turn the direction of text, and broken UTF-8 become escapes.
std::string Printable(std::string_view text);

// The same, but for line feeds, which stay.
std::string PrintableLines(std::string_view text);

// The columns of a terminal that the result of Printable takes.
size_t DisplayWidth(std::string_view text);

}  // namespace walnut::jobs
