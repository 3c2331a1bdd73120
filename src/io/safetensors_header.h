// Reads and writes the JSON header at the start of a safetensors file.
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

// Returns a tensor's size in bytes, or nullopt if the type is unknown, a size is negative or the product overflows.
std::optional<int64_t> BytesOfShape(std::string_view type, const std::vector<int64_t>& shape);

// Returns the prefix with which ToJson starts every header of this format.
std::string HeaderStart(std::string_view format_name);

// Returns the header as JSON. Requires the metadata key "format". Throws InvalidArgument for text that is not UTF-8.
std::string ToJson(const SafetensorsHeader& header);

// Returns nullopt unless the JSON is well formed, each entry's size fits its shape, and the entries follow each other
// from offset 0 without gaps.
std::optional<SafetensorsHeader> ParseHeader(std::string_view json);

}  // namespace walnut::io
