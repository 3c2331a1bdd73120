// Recognises the formats that only the Python package reads: Parquet, Arrow, workbooks and databases.
#pragma once

#include <string_view>

#include "walnut/error.h"

namespace walnut::data {

struct TypedFormat {
  std::string_view key;          // Names the package's reader.
  std::string_view description;  // Completes the message "FILE is ...".
  bool is_database = false;
};

inline constexpr TypedFormat kPostgres = {"postgresql", "a PostgreSQL database", true};

// Returns the format of a file that starts with these bytes, or null if it is none of them. Sixteen bytes are enough.
const TypedFormat* FindTypedFormat(std::string_view head);

// Returns the error for input that is in this format, where the package's readers cannot get at it.
Error NeedsThePackage(std::string_view name, const TypedFormat& format);

}  // namespace walnut::data
