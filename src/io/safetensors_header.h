// The JSON at the start of a safetensors file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/safetensors.h"

namespace walnut::io {

struct HeaderEntry {
  std::string name;
  std::string type;
  std::vector<int64_t> shape;
  int64_t begin = 0;  // In bytes from the end of the header.
  int64_t end = 0;
};

struct SafetensorsHeader {
  Metadata metadata;
  std::vector<HeaderEntry> entries;  // In the order of their bytes.
};

// Nothing if the type is unknown, a size is negative or the product overflows.
std::optional<int64_t> BytesOfShape(std::string_view type, const std::vector<int64_t>& shape);

// How the JSON of a header that is written here starts.
std::string HeaderStart(std::string_view format_name);

// Requires the key "format" in the metadata. Throws InvalidArgument for text that is not UTF-8.
std::string ToJson(const SafetensorsHeader& header);

// Nothing unless the text is well formed, and the entries fit their shapes and follow each other from 0 without gaps.
std::optional<SafetensorsHeader> ParseHeader(std::string_view json);

}  // namespace walnut::io
