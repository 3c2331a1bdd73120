// Reads a table from a stream of text. A Syntax supplies what is particular to CSV or to JSON.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include "data/read/cells/table.h"
#include "io/input.h"

namespace walnut::data {

// A piece of text is about this long, unless it has longer rows.
inline constexpr size_t kPieceBytes = size_t{1} << 19;

struct Extent {
  size_t bytes = 0;
  int64_t lines = 0;
};

// The rules of one text format. Any number of threads may use a Syntax at once.
class Syntax {
 public:
  virtual ~Syntax() = default;

  // Returns the name of what Parse counts, for messages: "line" or "record".
  virtual std::string_view unit() const = 0;

  // Returns the last position at which a row seems to start, or zero. A wrong guess costs time but does not change the
  // result.
  virtual size_t Cut(std::string_view text) const = 0;

  // Writes and flushes the rows of `text`, which must start at the start of a row. Returns how much it consumed, which
  // is less than the whole text if the last row continues in the next piece.
  virtual Extent Parse(std::string_view text, bool is_last, const Selection& selection, RowWriter& writer) const = 0;
};

// What has been detected from the start of a text.
struct TextForm {
  Layout layout;
  std::unique_ptr<Syntax> syntax;
  Extent preamble;  // The titles and the header.
};

// These detect a text's format. `head` is the start of the text, and `is_whole` says that nothing follows it.
TextForm DetectDelimited(std::string_view name, std::string_view head, bool is_whole, const ReadOptions& options,
                         Expect expect);
bool LooksLikeJson(std::string_view head);
TextForm DetectJson(std::string_view name, std::string_view head, bool is_whole, const ReadOptions& options,
                    Expect expect);

struct OpenedText {
  std::unique_ptr<io::Input> input;  // Positioned at the first row.
  TextForm form;
  std::optional<int64_t> first_row;  // The first row's byte offset. Absent if the file is compressed or transcoded.
};

// Opens a file, and detects its compression, encoding and format from its first bytes.
OpenedText OpenText(const std::filesystem::path& path, const ReadOptions& options, Expect expect = Expect::kTable);

// `input` must be positioned at the file's first row. If the part has a Seek, `input` must instead be just that range
// of the file.
std::unique_ptr<Table> MakeTextTable(std::unique_ptr<io::Input> input, TextForm form, const Part& part = {});

// Counts the lines in a range of a file that starts at a row and is not the file's end. Returns nothing if the range
// ends inside a row, or cannot be read.
std::optional<int64_t> CountLines(std::unique_ptr<io::Input> input, TextForm form);

}  // namespace walnut::data
