#include "data/read/text/typed_formats.h"

#include "core/errors.h"

namespace walnut::data {

const TypedFormat* FindTypedFormat(std::string_view head) {
  using std::string_view_literals::operator""sv;
  static constexpr TypedFormat kParquet = {"parquet", "a Parquet file"};
  static constexpr TypedFormat kArrow = {"arrow", "an Arrow or Feather file"};
  static constexpr TypedFormat kZipped = {"workbook", "a workbook, or else a zip archive to unpack"};
  static constexpr TypedFormat kOldExcel = {"workbook", "an Excel workbook"};
  static constexpr TypedFormat kSqlite = {"sqlite", "an SQLite database", true};
  static constexpr TypedFormat kDuckDb = {"duckdb", "a DuckDB database", true};

  // A line of text could start with the letters of a signature, so each includes a byte that text does not have.
  if (head.starts_with("PAR1") && head.size() > 4 && head[4] != '\t' && head[4] != '\n' && head[4] != '\r' &&
      static_cast<unsigned char>(head[4]) < ' ') {
    return &kParquet;
  }
  if (head.starts_with("ARROW1\0"sv) || head.starts_with("\xFF\xFF\xFF\xFF")) return &kArrow;
  if (head.starts_with("PK\x03\x04")) return &kZipped;
  if (head.starts_with("\xD0\xCF\x11\xE0")) return &kOldExcel;
  if (head.starts_with("SQLite format 3\0"sv)) return &kSqlite;
  if (head.size() >= 16 && head.substr(8, 4) == "DUCK" && head[15] == 0) return &kDuckDb;
  return nullptr;
}

Error NeedsThePackage(std::string_view name, const TypedFormat& format) {
  return InvalidArgument(
      "{} is {}. Save it as CSV, or use the walnut command of the Python package: pip install 'walnut-rec[formats]', "
      "or in a checkout `make python` and then .venv/bin/walnut{}",
      name, format.description, &format == &kPostgres ? "" : ". That reads it from a plain file, not piped or gzipped");
}

}  // namespace walnut::data
