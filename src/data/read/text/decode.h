// Turns a file's bytes into text, by undoing its compression and its character encoding.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "io/input.h"
#include "walnut/log.h"

namespace walnut::data {

// Opens the file as a stream of UTF-8, in which cells may still be Windows-1252. Appends the name of each layer that it
// undoes to `format`, as in ", gzip". Throws InvalidArgument, with advice, for a file that is not text.
std::unique_ptr<io::Input> OpenDecoded(const std::filesystem::path& path, const ReadOptions& options,
                                       std::string& format);

// Converts the text to UTF-8. The five bytes that Windows-1252 leaves undefined become the control characters with the
// same numbers, as they do in a browser.
std::string FromWindows1252(std::string_view text);

inline constexpr std::string_view kWindows1252Note =
    "text that is not UTF-8 is read as Windows-1252 (--encoding names another)";

}  // namespace walnut::data
