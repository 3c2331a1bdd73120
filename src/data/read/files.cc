// Lists the files that a set of paths stands for, and opens a file as a table.
#include <algorithm>
#include <cstring>
#include <set>

#include "core/errors.h"
#include "data/read/cells/table.h"
#include "data/read/cells/text_table.h"
#include "data/read/limits.h"
#include "data/read/text/decode.h"
#include "data/read/text/text.h"
#include "data/read/typed_sources.h"
#include "io/input.h"

namespace walnut::data {
namespace {

namespace fs = std::filesystem;

// Whether a file in a folder is not data: a hidden file, a marker that Spark leaves, a data set's README or licence, or
// a model that was saved beside its log.
bool IsAside(const fs::path& path) {
  const std::string name = path.filename().string();
  const auto is_called = [&](std::string_view word) { return SameIgnoringCase(name.substr(0, word.size()), word); };
  return name.starts_with('.') || name.starts_with('_') || name.starts_with("~$") || name.ends_with(".md") ||
         name.ends_with(".walnut") || is_called("readme") || is_called("license") || name == "Thumbs.db" ||
         name == "desktop.ini";
}

std::vector<fs::path> FilesUnder(const fs::path& folder) {
  std::vector<fs::path> files;
  try {
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      if (IsAside(entry->path())) {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file() || !entry->exists()) {  // A broken link is an error when it is opened.
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw IoError("cannot list {}: {}", folder.string(), error.code().message());
  }
  if (files.empty()) throw NotFound("the folder {} has no data files", folder.string());
  // Sorting as version numbers puts part-2 before part-10.
  std::ranges::sort(files, [](const fs::path& a, const fs::path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return files;
}

}  // namespace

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
                        ? DetectJson(input->name(), head, is_whole)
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

FileList ListFiles(std::span<const fs::path> paths) {
  FileList list;
  std::set<fs::path> seen;
  bool has_pipe = false;
  std::error_code unknown;  // A file that cannot be examined gives its error when it is opened.
  for (const fs::path& path : paths) {
    for (const fs::path& file : path != "-" && fs::is_directory(path, unknown) ? FilesUnder(path) : std::vector{path}) {
      const fs::path canonical = fs::canonical(file, unknown);
      if (!seen.insert(canonical.empty() ? file : canonical).second) {
        list.notes.push_back(fmt::format("{} is given twice, and is read once", file.string()));
        continue;
      }
      list.paths.push_back(file);
      const uintmax_t size = fs::file_size(file, unknown);
      has_pipe |= file == "-" || unknown;
      if (!has_pipe) list.total_bytes += static_cast<int64_t>(size);
    }
  }
  if (has_pipe) list.total_bytes = 0;
  return list;
}

}  // namespace walnut::data
