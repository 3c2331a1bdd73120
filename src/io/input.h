// Bytes that are read once, from start to end, in memory that does not grow with them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace walnut::io {

class Input {
 public:
  explicit Input(std::string name) : name_(std::move(name)) {}
  virtual ~Input() = default;
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  // For messages.
  const std::string& name() const { return name_; }

  // Fills `out`, unless the input ends first. Returns the number of bytes.
  size_t Read(std::span<char> out);

  // The next `count` bytes, or all that are left, which stay unread. Valid until the next call.
  std::string_view Peek(size_t count);

  // Drops bytes that Peek has shown.
  void Skip(size_t count) { peeked_.erase(0, count); }

  // How many bytes of the file at the bottom have been taken.
  virtual int64_t position() const = 0;

 private:
  // Gives at least one byte, or none at the end, however often it is asked.
  virtual size_t ReadSome(std::span<char> out) = 0;

  size_t Fill(std::span<char> out);

  std::string name_;
  std::string peeked_;
};

// A file or a pipe, or standard input for "-". Throws NotFound or Io, as does reading.
std::unique_ptr<Input> OpenInput(const std::filesystem::path& path);

// The bytes [begin, end) of a regular file. Its position counts from `begin`.
std::unique_ptr<Input> OpenRange(const std::filesystem::path& path, int64_t begin, int64_t end);

// Both read joined archives to the end of the last. Reading throws DataLoss if one is cut or damaged.
std::unique_ptr<Input> FromGzip(std::unique_ptr<Input> source);
std::unique_ptr<Input> FromZstd(std::unique_ptr<Input> source);

// Gives UTF-8. Throws InvalidArgument if iconv does not know the encoding, as does reading bytes that are not in it.
std::unique_ptr<Input> FromEncoding(std::unique_ptr<Input> source, const std::string& encoding);

}  // namespace walnut::io
