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

// Reads a file or a pipe line by line. Its memory grows only with the longest line.
class LineReader {
 public:
  // Opens the file, or throws NotFound or Io.
  LineReader(const std::filesystem::path& file, size_t max_line_bytes);

  // Returns the next line without its LF or CRLF, or nullopt at the end. The line is valid until the next call. Text
  // after the last LF counts as a line unless it is empty or a lone CR. Throws ResourceExhausted for a line that is too
  // long, and Io if reading fails.
  std::optional<std::string_view> Next();

  // Returns how many lines Next has returned.
  int64_t count() const { return count_; }

  // Returns the file's name, quoted for a message.
  const std::string& name() const { return name_; }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  // Reads more of the file into the buffer. Returns false if there was no more.
  bool Refill();

  std::string name_;
  std::unique_ptr<std::FILE, Close> file_;
  size_t max_line_bytes_;
  Buffer<char> buffer_;  // Grows until it can hold the longest line allowed, with its CR and LF.
  std::string_view unread_;
  int64_t count_ = 0;
};

}  // namespace walnut::tables
