#include "data/read/typed_sources.h"

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "data/read/cells/text_table.h"
#include "data/read/text/addresses.h"
#include "io/input.h"

namespace walnut::data {
namespace {

TypedReader installed_reader = nullptr;

class SheetInput final : public io::Input {
 public:
  SheetInput(std::string name, std::string text, size_t start)
      : Input(std::move(name)), text_(std::move(text)), next_(start) {}

  // The text's length says nothing about the workbook's, so reading it counts as no progress.
  int64_t position() const override { return 0; }

 private:
  size_t ReadSome(std::span<char> out) override {
    const size_t count = text_.copy(out.data(), out.size(), next_);
    next_ += count;
    return count;
  }

  std::string text_;
  size_t next_;
};

std::unique_ptr<Table> OpenSheet(const std::string& name, TypedTable sheet, ReadOptions options, Expect expect) {
  options.delimiter = ",";
  TextForm form = DetectDelimited(name, sheet.text, true, options, expect);
  form.layout.format = fmt::format("{}, {} a header", sheet.format, form.layout.has_header ? "with" : "without");
  form.layout.notes.insert(form.layout.notes.begin(), sheet.notes.begin(), sheet.notes.end());
  auto input = std::make_unique<SheetInput>(name, std::move(sheet.text), form.preamble.bytes);
  return MakeTextTable(std::move(input), std::move(form));
}

bool IsPlainFile(const std::string& path) {
  std::error_code unknown;  // A file that cannot be examined gives its error when it is opened as text.
  return path != "-" && std::filesystem::is_regular_file(path, unknown);
}

std::optional<TypedSource> FindInFile(const std::string& file, std::string part) {
  const TypedFormat* format = FindTypedFormat(io::OpenInput(file)->Peek(16));
  return format == nullptr ? std::nullopt : std::optional(TypedSource{format, file, std::move(part)});
}

TypedSource FindInUrl(std::string_view url) {
  const std::string hidden = HidePasswords(url);
  if (!UrlScheme(url).starts_with("postgres")) {
    throw NotFound(
        "{} is not a file, and the only URLs that Walnut reads start with postgresql://. Give the file's path, or pipe "
        "the rows in, with - as the path",
        hidden);
  }
  const size_t mark = hidden.find('#');
  return {&kPostgres, hidden.substr(0, mark), mark == std::string::npos ? "" : hidden.substr(mark + 1)};
}

}  // namespace

std::optional<TypedSource> FindTypedSource(const std::filesystem::path& path) {
  const std::string& text = path.native();
  if (IsPlainFile(text)) return FindInFile(text, "");
  if (!UrlScheme(text).empty() || IsDatabaseAddress(text)) return FindInUrl(text);
  // The name of the file and that of its sheet may hold a `#` too.
  for (size_t mark = text.find('#'); mark != std::string::npos; mark = text.find('#', mark + 1)) {
    if (IsPlainFile(text.substr(0, mark))) return FindInFile(text.substr(0, mark), text.substr(mark + 1));
  }
  return std::nullopt;
}

void SetTypedReader(TypedReader reader) { installed_reader = reader; }

std::unique_ptr<Table> OpenTypedSource(const TypedSource& source, const ReadOptions& options, Expect expect) {
  if (installed_reader == nullptr) throw NeedsThePackage(source.location, *source.format);
  TypedTable table = installed_reader(source, source.format->is_database ? options.query : "");
  if (!table.batches) return OpenSheet(source.location, std::move(table), options, expect);
  return MakeArrowTable(std::move(table.batches),
                        {.name = source.location, .format = std::move(table.format), .notes = std::move(table.notes)});
}

void RequireDatabaseForQuery(std::span<const std::filesystem::path> paths, const ReadOptions& options) {
  const auto may_be_database = [](const std::filesystem::path& path) {
    const std::optional<TypedSource> source = FindTypedSource(path);
    std::error_code unknown;  // A missing file has a better error of its own.
    return source ? source->format->is_database : path != "-" && !std::filesystem::exists(path, unknown);
  };
  if (options.query.empty() || std::ranges::any_of(paths, may_be_database)) return;
  throw InvalidArgument("--query goes with a database: a postgresql:// URL, or an SQLite or DuckDB file");
}

}  // namespace walnut::data
