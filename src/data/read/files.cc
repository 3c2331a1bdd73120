// From paths to tables: folders, compression, encodings, and the forms that cannot be read.
#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "core/errors.h"
#include "data/read/cells/table.h"
#include "data/read/cells/text_table.h"
#include "data/read/limits.h"
#include "data/read/text/text.h"
#include "io/input.h"

namespace walnut::data {
namespace {

namespace fs = std::filesystem;
using std::string_view_literals::operator""sv;

constexpr size_t kProbeBytes = 512;

struct Signature {
  std::string_view bytes;
  std::string_view meaning;
  size_t offset = 0;

  bool Matches(std::string_view head) const { return head.size() >= offset && head.substr(offset).starts_with(bytes); }
};

constexpr std::string_view kParquet =
    "a Parquet file. Save it as CSV, or give it to Python's walnut.train, which reads it through pyarrow";

constexpr std::string_view kPythonText = "printed Python dictionaries, not JSON. Write each with json.dumps";

constexpr auto kForeignForms = std::to_array<Signature>({
    {"PAR1\x15", kParquet},
    {"PAR1\0"sv, kParquet},
    {"PK\x03\x04", "a workbook or a zip archive. Save the sheet as CSV, or unpack the archive"},
    {"\xD0\xCF\x11\xE0", "an Excel workbook. Save the sheet as CSV"},
    {"ARROW1\0"sv, "an Arrow or Feather file. Save it as CSV, or load it in Python and give walnut.train the table"},
    {"SQLite format 3\0"sv, "an SQLite database. Export the table with `sqlite3 -csv -header`"},
    {"1AY&SY", "compressed with bzip2. Pipe it in from `bzip2 -dc`, with - as the path", 4},
    {"\xFD\x37zXZ", "compressed with xz. Pipe it in from `xz -dc`, with - as the path"},
    {"ustar\0"sv, "a tar archive. Unpack it, and give the folder", 257},
    {"ustar  \0"sv, "a tar archive. Unpack it, and give the folder", 257},
    {R"({"__metadata__":{"format":"walnut)", "a model, where a log or a table is expected", 8},
    {"{'", kPythonText},
    {"{u'", kPythonText},
    {"[{'", kPythonText},
    {"<?xml", "XML. Export the table as CSV or JSON Lines"},
    {"<!DOCTYPE", "a web page, such as a failed download leaves. Fetch the file again"},
    {"<!doctype", "a web page, such as a failed download leaves. Fetch the file again"},
    {"version https://git-lfs", "a Git LFS pointer. Fetch its contents with `git lfs pull`"},
});

constexpr auto kByteOrderMarks = std::to_array<Signature>({
    {"\xFF\xFE\0\0"sv, "UTF-32LE"},
    {"\0\0\xFE\xFF"sv, "UTF-32BE"},
    {"\xFF\xFE", "UTF-16LE"},
    {"\xFE\xFF", "UTF-16BE"},
    {kByteOrderMark, ""},
});

// Empty for UTF-8, and for Windows-1252, which shows only cell by cell.
std::string FindEncoding(std::string_view head) {
  for (const Signature& mark : kByteOrderMarks) {
    if (mark.Matches(head)) return std::string(mark.meaning);
  }
  std::array<size_t, 2> zeros = {};  // In UTF-16, one byte of each digit and delimiter is zero.
  for (size_t i = 0; i < head.size(); ++i) zeros[i % 2] += head[i] == 0;
  if (zeros[1] > head.size() / 8 && zeros[0] < zeros[1] / 4) return "UTF-16LE";
  if (zeros[0] > head.size() / 8 && zeros[1] < zeros[0] / 4) return "UTF-16BE";
  return "";
}

bool IsBinary(std::string_view head) {
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; };
  return std::ranges::count_if(head, is_control) > 3 + head.size() / 16;
}

// Gives UTF-8 or Windows-1252, and adds what it undid to `format`.
std::unique_ptr<io::Input> OpenDecoded(const fs::path& path, const ReadOptions& options, std::string& format) {
  constexpr int kMaxLayers = 2;  // A download can compress an archive once more.
  std::unique_ptr<io::Input> input = io::OpenInput(path);
  for (int layer = 0; layer < kMaxLayers; ++layer) {
    const std::string_view magic = input->Peek(4);
    if (magic.starts_with("\x1F\x8B")) {
      input = io::FromGzip(std::move(input));
      format += ", gzip";
    } else if (magic == "\x28\xB5\x2F\xFD" || magic == "\x50\x2A\x4D\x18") {  // pzstd starts with a skippable frame.
      input = io::FromZstd(std::move(input));
      format += ", zstd";
    }
  }
  const std::string_view head = input->Peek(kProbeBytes);
  for (const Signature& form : kForeignForms) {
    if (form.Matches(head)) throw InvalidArgument("{} is {}", input->name(), form.meaning);
  }
  if (const std::string encoding = options.encoding.empty() ? FindEncoding(head) : options.encoding;
      !encoding.empty()) {
    input = io::FromEncoding(std::move(input), encoding);
    format += ", " + encoding;
  }
  if (options.delimiter.empty() && IsBinary(input->Peek(kProbeBytes))) {
    throw InvalidArgument("{} is not text. Give CSV or JSON, or if it is one of them, its --encoding or --delimiter",
                          input->name());
  }
  return input;
}

// Hidden files, the markers that Spark leaves, a data set's papers, and a model that was saved beside its log.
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
  // So that part-2 comes before part-10.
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
  OpenedText text = OpenText(path, options, expect);
  return MakeTextTable(std::move(text.input), std::move(text.form));
}

std::unique_ptr<Table> OpenTable(const fs::path& path, const ReadOptions& options, const Part& part) {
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
