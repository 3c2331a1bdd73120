// Escapes text from users' data for output as CSV, as JSON or on a terminal.
#pragma once

#include <string>
#include <string_view>

namespace walnut::jobs {

// Appends a CSV cell, quoted if necessary. Unless `raw` is set, a cell that looks like a formula gets a leading
// apostrophe. Returns whether the apostrophe was added.
bool AppendCsvCell(std::string_view cell, bool raw, std::string& out);

// Appends a JSON string. A byte that is not UTF-8 becomes the lone surrogate U+DC00 + byte, as in Python's
// surrogateescape, so that no two ids are written alike.
void AppendJsonString(std::string_view text, std::string& out);

// Returns text that is safe to print on a terminal. Control characters, marks that change the direction of text, and
// invalid UTF-8 become escape sequences.
std::string Printable(std::string_view text);

// Like Printable, but keeps line feeds.
std::string PrintableLines(std::string_view text);

// Returns how many terminal columns the text takes. The text should have passed through Printable.
size_t DisplayWidth(std::string_view text);

}  // namespace walnut::jobs
