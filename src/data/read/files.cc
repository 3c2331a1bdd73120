// Opens a file as a table.
#include <utility>

#include "core/errors.h"
#include "data/read/cells/table.h"
#include "data/read/cells/text_table.h"
#include "data/read/limits.h"
#include "data/read/text/decode.h"
#include "data/read/text/text.h"
#include "data/read/typed_sources.h"
#include "io/input.h"

namespace walnut::data {

namespace fs = std::filesystem;

OpenedText OpenText(const fs::path& path, const ReadOptions& options, Expect expect) {
  std::string wrapping;
  std::unique_ptr<io::Input> input = OpenDecoded(path, options, wrapping);
  const size_t mark = input->Peek(kByteOrderMark.size()) == kByteOrderMark ? kByteOrderMark.size() : 0;
  input->Skip(mark);
  // The head grows until it holds a row, which a file that starts with blank lines or a long row needs.
  for (size_t wanted = kPieceBytes / 2;; wanted *= 4) {
    const std::string_view head = input->Peek(wanted);
    const bool is_whole = head.size() < wanted;
    TextForm form = options.delimiter.empty() && LooksLikeJson(head)
                        ? DetectJson(input->name(), head, is_whole, options, expect)
                        : DetectDelimited(input->name(), head, is_whole, options, expect);
    if (is_whole || form.layout.has_rows()) {
      form.layout.format += wrapping;
      input->Skip(form.preamble.bytes);
      const auto first_row = wrapping.empty() ? std::optional<int64_t>(mark + form.preamble.bytes) : std::nullopt;
      return {std::move(input), std::move(form), first_row};
    }
    if (wanted >= kMaxRowBytes) {
      throw ResourceExhausted(
          "{}, line {}: no row ends within the limit of {} MiB. Check the file's line ends and quotes", input->name(),
          form.preamble.lines + 1, kMaxRowBytes >> 20);
    }
  }
}

std::unique_ptr<Table> OpenTable(const fs::path& path, const ReadOptions& options, Expect expect) {
  if (const std::optional<TypedSource> typed = FindTypedSource(path)) return OpenTypedSource(*typed, options, expect);
  OpenedText text = OpenText(path, options, expect);
  return MakeTextTable(std::move(text.input), std::move(text.form));
}

std::unique_ptr<Table> OpenTable(const fs::path& path, const ReadOptions& options, const Part& part) {
  if (const std::optional<TypedSource> typed = FindTypedSource(path))
    return OpenTypedSource(*typed, options, Expect::kTable);
  OpenedText text = OpenText(path, options);
  if (part.seek) text.input = io::OpenRange(path, part.begin, part.end);
  return MakeTextTable(std::move(text.input), std::move(text.form), part);
}

}  // namespace walnut::data
