#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/buffer.h"

namespace walnut::tables {

// The lines of a file or a pipe, in memory that grows only with the longest of them.
class LineReader {
 public:
  // Throws NotFound or Io.
  LineReader(const std::filesystem::path& file, size_t max_line_bytes);

  // The next line, valid until the next call, without its LF and one CR before that. Nothing, or a CR alone, after the
  // last LF is not a line. Throws ResourceExhausted for a line that is too long, and Io.
  std::optional<std::string_view> Next();

  // How many lines Next has given.
  int64_t count() const { return count_; }

  // The file's name, quoted for a message.
  const std::string& name() const { return name_; }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  // Whether there was more to read.
  bool Refill();

  std::string name_;
  std::unique_ptr<std::FILE, Close> file_;
  size_t max_line_bytes_;
  Buffer<char> buffer_;  // Grows until it can hold the longest line allowed, with its CR and LF.
  std::string_view unread_;
  int64_t count_ = 0;
};

}  // namespace walnut::tables
