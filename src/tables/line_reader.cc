#include "tables/line_reader.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "core/errors.h"

namespace walnut::tables {
namespace {

constexpr size_t kFirstBufferBytes = size_t{64} << 10;

}  // namespace

LineReader::LineReader(const std::filesystem::path& file, size_t max_line_bytes)
    : name_(Quoted(file.native())),
      max_line_bytes_(max_line_bytes),
      buffer_(std::min(kFirstBufferBytes, max_line_bytes + 2)),
      unread_(buffer_.data(), buffer_.data()) {
  if (file.empty() || file.native().find('\0') != std::string::npos) {
    throw InvalidArgument("expected the name of a file, got {}", name_);
  }
  file_.reset(std::fopen(file.c_str(), "rbe"));
  if (file_) return;
  const int error = errno;
  const ErrorMaker& failure = error == ENOENT || error == ENOTDIR ? NotFound : IoError;
  throw failure("cannot open {}: {}", name_, std::generic_category().message(error));
}

std::optional<std::string_view> LineReader::Next() {
  size_t end = unread_.find('\n');
  while (end == std::string_view::npos && Refill()) end = unread_.find('\n');
  std::string_view line = unread_.substr(0, end);
  unread_.remove_prefix(std::min(line.size() + 1, unread_.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.empty() && end == std::string_view::npos) return std::nullopt;
  ++count_;
  if (line.size() > max_line_bytes_) {
    throw ResourceExhausted("{}, line {}: a line may have at most {} bytes; check that lines end in LF or CRLF", name_,
                            count_, max_line_bytes_);
  }
  return line;
}

bool LineReader::Refill() {
  const size_t kept = unread_.size();
  std::memmove(buffer_.data(), unread_.data(), kept);
  if (kept == buffer_.size()) buffer_.resize(std::min(2 * kept, max_line_bytes_ + 2));
  const size_t added = std::fread(buffer_.data() + kept, 1, buffer_.size() - kept, file_.get());
  if (std::ferror(file_.get())) throw IoError("cannot read {}: {}", name_, std::generic_category().message(errno));
  unread_ = {buffer_.data(), kept + added};
  return added > 0;
}

}  // namespace walnut::tables
