// A table in a stream of text, whatever its syntax.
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

// Any number of threads may use one at once.
class Syntax {
 public:
  virtual ~Syntax() = default;

  // What Parse counts: "line" or "record".
  virtual std::string_view unit() const = 0;

  // The last place at which a row seems to start, or zero. A wrong guess costs only time.
  virtual size_t Cut(std::string_view text) const = 0;

  // Writes and flushes the rows of a text that starts with one, and returns their extent. That is less than the whole
  // if the last row goes on in the next piece.
  virtual Extent Parse(std::string_view text, bool is_last, const Selection& selection, RowWriter& writer) const = 0;
};

// What the start of a text tells.
struct TextForm {
  Layout layout;
  std::unique_ptr<Syntax> syntax;
  Extent preamble;  // The titles and the header.
};

// `head` is the start of the text, and `is_whole` says that no more follows.
TextForm DetectDelimited(std::string_view name, std::string_view head, bool is_whole, const ReadOptions& options,
                         Expect expect);
bool LooksLikeJson(std::string_view head);
TextForm DetectJson(std::string_view name, std::string_view head, bool is_whole);

struct OpenedText {
  std::unique_ptr<io::Input> input;  // At its first row.
  TextForm form;
  std::optional<int64_t> first_row;  // Its place in the file, unless the text is compressed or recoded.
};

// Finds the file's compression, encoding and form from its first bytes.
OpenedText OpenText(const std::filesystem::path& path, const ReadOptions& options, Expect expect = Expect::kTable);

// `input` is at the first row of the file, or if the part has a Seek, is that range of the file.
std::unique_ptr<Table> MakeTextTable(std::unique_ptr<io::Input> input, TextForm form, const Part& part = {});

// Of a text that starts with a row, and has more after it. Nothing if it ends within a row, or cannot be read.
std::optional<int64_t> CountLines(std::unique_ptr<io::Input> input, TextForm form);

}  // namespace walnut::data
