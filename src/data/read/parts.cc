// A plain file is cut where rows seem to start, and a first pass counts each part's lines and proves that it ends with
// a row. If one does not, or the file is compressed, each peer reads the file from its start and skips to its part.
#include "data/read/parts.h"

#include <algorithm>
#include <string>

#include "core/errors.h"
#include "core/hash.h"
#include "data/read/cells/text_table.h"
#include "data/read/limits.h"
#include "io/input.h"

namespace walnut::data {
namespace {

namespace fs = std::filesystem;

std::vector<int64_t> SizesOf(std::span<const fs::path> files) {
  std::vector<int64_t> sizes;
  for (const fs::path& file : files) {
    if (std::error_code ignored; file == "-" || fs::is_other(file, ignored)) {
      throw InvalidArgument("{} is a pipe, which several ranks cannot share. Save the log to a file",
                            file == "-" ? "standard input" : file.string());
    }
    io::OpenInput(file);  // For its errors.
    sizes.push_back(static_cast<int64_t>(fs::file_size(file)));
  }
  return sizes;
}

// Returns a hash of the file's start and end, by which peers check that they see the same file.
uint32_t Glimpse(const fs::path& file, int64_t size) {
  const int64_t bytes = std::min<int64_t>(size, kPieceBytes / 2);
  const uint64_t start = Hash(io::OpenRange(file, 0, bytes)->Peek(bytes));
  return static_cast<uint32_t>(Hash(io::OpenRange(file, size - bytes, size)->Peek(bytes), start));
}

void RequireSameFiles(std::span<const fs::path> files, std::span<const int64_t> sizes,
                      std::span<const fs::path> journals, const Peers& peers) {
  std::vector<std::string> seen;
  seen.reserve(files.size() + journals.size());
  for (size_t i = 0; i < files.size(); ++i) {
    seen.push_back(
        fmt::format("{} ({} bytes, digest {:08x})", files[i].string(), sizes[i], Glimpse(files[i], sizes[i])));
  }
  for (const fs::path& journal : journals) seen.push_back("the journal " + journal.string());
  const std::vector<std::vector<std::string>> all = peers.AllGather(seen);
  for (size_t rank = 1; rank < all.size(); ++rank) {
    const auto [first, other] = std::ranges::mismatch(all[0], all[rank]);
    if (first == all[0].end() && other == all[rank].end()) continue;
    throw FailedPrecondition(
        "rank 0 finds {} where rank {} finds {}. Every rank needs the same files at the same paths, and they must not "
        "change while the job reads them",
        first == all[0].end() ? "no more files" : *first, rank, other == all[rank].end() ? "no more files" : *other);
  }
}

// Returns the last position up to `near` at which a row seems to start. The peers on both sides of it find the same
// one.
int64_t RowStartNear(const fs::path& file, const OpenedText& text, int64_t near) {
  const int64_t first = *text.first_row;
  for (int64_t reach = 1 << 16; near > first; reach *= 4) {
    const int64_t begin = std::max(first, near - reach);
    const size_t cut = text.form.syntax->Cut(io::OpenRange(file, begin, near)->Peek(near - begin));
    if (cut > 0) return begin + static_cast<int64_t>(cut);
    if (begin == first || reach > static_cast<int64_t>(kMaxRowBytes)) break;
  }
  return first;
}

// Moves the ends of a part to the starts of rows, and counts its lines if more of the file follows.
std::optional<Part> Aligned(const fs::path& file, int64_t size, Part part, const ReadOptions& options, int64_t& lines) {
  OpenedText text = OpenText(file, options);
  if (!text.first_row) return std::nullopt;
  const bool ends_file = part.end == size;
  part = {.begin = RowStartNear(file, text, part.begin),
          .end = ends_file ? size : RowStartNear(file, text, part.end),
          .seek = Part::Seek{.ends_file = ends_file}};
  if (ends_file) return part;
  if (part.end < part.begin) return std::nullopt;
  const std::optional<int64_t> counted = CountLines(io::OpenRange(file, part.begin, part.end), std::move(text.form));
  lines = counted.value_or(0);
  return counted ? std::optional(part) : std::nullopt;
}

}  // namespace

std::vector<Part> DivideFiles(std::span<const fs::path> files, std::span<const fs::path> journals,
                              const ReadOptions& options, const Peers& peers) {
  std::vector<Part> parts(files.size());
  if (peers.size() == 1) return parts;
  const std::vector<int64_t> sizes = SizesOf(files);
  RequireSameFiles(files, sizes, journals, peers);
  int64_t total = 0;
  for (const int64_t size : sizes) total += size;
  const auto start_of = [&](int rank) {
    return total / peers.size() * rank + std::min<int64_t>(rank, total % peers.size());
  };

  // Only a peer's last part can have more of its file after it, so one count of lines for each peer is enough.
  std::vector<int64_t> lines(peers.size());
  std::vector<int64_t> cannot_seek(files.size());
  std::vector<Part> aligned(files.size());
  int64_t file_start = 0;
  for (size_t i = 0; i < files.size(); file_start += sizes[i++]) {
    parts[i] = aligned[i] = {.begin = std::clamp<int64_t>(start_of(peers.rank()) - file_start, 0, sizes[i]),
                             .end = std::clamp<int64_t>(start_of(peers.rank() + 1) - file_start, 0, sizes[i])};
    if (parts[i].empty() || parts[i].end - parts[i].begin == sizes[i]) continue;
    const std::optional<Part> part = Aligned(files[i], sizes[i], parts[i], options, lines[peers.rank()]);
    aligned[i] = part.value_or(parts[i]);
    cannot_seek[i] = part ? 0 : 1;
  }
  peers.SumEach(lines);
  peers.SumEach(cannot_seek);

  file_start = 0;
  for (size_t i = 0; i < files.size(); file_start += sizes[i++]) {
    if (cannot_seek[i] > 0 || !aligned[i].seek) continue;
    parts[i] = aligned[i];
    for (int rank = 0; rank < peers.rank(); ++rank) {
      if (start_of(rank + 1) > file_start) parts[i].seek->lines_before += lines[rank];
    }
  }
  return parts;
}

}  // namespace walnut::data
