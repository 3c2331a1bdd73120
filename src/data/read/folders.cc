// Lists the files that a set of paths stands for.
#include <algorithm>
#include <cstring>
#include <set>

#include "core/counted.h"
#include "core/errors.h"
#include "data/read/cells/table.h"
#include "data/read/text/text.h"

namespace walnut::data {
namespace {

namespace fs = std::filesystem;

bool IsAboutTheData(std::string_view name) {
  return SameIgnoringCase(name.substr(0, 6), "readme") || SameIgnoringCase(name.substr(0, 7), "license");
}

// Whether an entry of a folder is surely not data: a hidden file, a marker that Spark leaves, a data set's README or
// licence, or a model that was saved beside its log.
bool IsClutter(const fs::path& path) {
  const std::string name = path.filename().string();
  const size_t stem = std::min(name.find('.'), name.size());
  const bool is_document = IsAboutTheData(name) && (stem == 6 || stem == 7);
  return is_document || name.starts_with('.') || name.starts_with("~$") || name.ends_with(".md") ||
         name.ends_with(".walnut") || name == "_SUCCESS" || name == "Thumbs.db" || name == "desktop.ini";
}

// Whether an entry is probably not data, such as Spark's `_temporary` or `LICENSE-MIT`. `license_sales.csv` is data.
bool IsSetAside(const fs::directory_entry& entry) {
  const std::string name = entry.path().filename().string();
  const fs::path extension = entry.path().extension();
  const bool is_text = extension.empty() || extension == ".txt" || extension == ".rst" || extension == ".html" ||
                       extension == ".pdf" || extension == ".0";
  return name.starts_with('_') || (IsAboutTheData(name) && is_text);
}

class FolderWalk {
 public:
  explicit FolderWalk(std::vector<std::string>& notes) : notes_(notes) {}

  std::vector<fs::path> FilesUnder(const fs::path& folder) && {
    try {
      Visit(folder);
    } catch (const fs::filesystem_error& error) {
      throw IoError("cannot list {}: {}", folder.string(), error.code().message());
    }
    std::string left_out;
    if (!left_out_.empty()) {
      left_out = fmt::format(
          "{}{} left out (to read such a file or folder, name it)", left_out_[0].string(),
          left_out_.size() == 1 ? " is" : fmt::format(" and {} more are", Count(std::ssize(left_out_) - 1)));
      notes_.push_back(left_out);
    }
    if (files_.empty()) {
      throw NotFound("the folder {} has no data files{}{}", folder.string(), left_out.empty() ? "" : "; ", left_out);
    }
    // Sorting as version numbers puts part-2 before part-10.
    std::ranges::sort(files_,
                      [](const fs::path& a, const fs::path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
    return std::move(files_);
  }

 private:
  void Visit(const fs::path& folder) {
    const fs::path real = fs::canonical(folder);
    if (root_.empty()) root_ = real;
    // A link to a folder that holds the root would bring in all that lies around it.
    const bool holds_root = real != root_ && std::ranges::mismatch(real, root_).in1 == real.end();
    if (holds_root) return left_out_.push_back(folder);
    if (!visited_.insert(real).second) {
      return notes_.push_back(fmt::format("{} is a folder that is read under another name", folder.string()));
    }
    std::vector<fs::directory_entry> entries{fs::directory_iterator(folder), fs::directory_iterator()};
    std::ranges::sort(entries);
    for (const fs::directory_entry& entry : entries) {
      if (IsClutter(entry.path())) continue;
      if (IsSetAside(entry)) {
        left_out_.push_back(entry.path());
      } else if (entry.is_directory()) {
        Visit(entry.path());
      } else if (entry.is_regular_file() || !entry.exists()) {  // A broken link is an error when it is opened.
        files_.push_back(entry.path());
      }
    }
  }

  std::vector<std::string>& notes_;
  fs::path root_;
  std::set<fs::path> visited_;
  std::vector<fs::path> files_;
  std::vector<fs::path> left_out_;
};

}  // namespace

FileList ListFiles(std::span<const fs::path> paths) {
  FileList list;
  std::set<fs::path> seen;
  bool has_pipe = false;
  std::error_code unknown;  // A file that cannot be examined gives its error when it is opened.
  for (const fs::path& path : paths) {
    const bool is_folder = path != "-" && fs::is_directory(path, unknown);
    for (const fs::path& file : is_folder ? FolderWalk(list.notes).FilesUnder(path) : std::vector{path}) {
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
