// Byte streams that are read once, from start to end, in constant memory: files, pipes, decompressors and transcoders.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace walnut::io {

// A sequential source of bytes. Only one thread at a time may use it.
class Input {
 public:
  explicit Input(std::string name) : name_(std::move(name)) {}
  virtual ~Input() = default;
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  // Returns the name to show in messages.
  const std::string& name() const { return name_; }

  // Fills `out`, unless the input ends first. Returns the number of bytes read.
  size_t Read(std::span<char> out);

  // Returns the next `count` bytes, or all that are left, without consuming them. They are valid until the next call.
  std::string_view Peek(size_t count);

  // Consumes bytes that Peek has returned.
  void Skip(size_t count) { peeked_.erase(0, count); }

  // Returns how many bytes have been taken from the underlying file, before any decompression or transcoding.
  virtual int64_t position() const = 0;

 private:
  // Reads at least one byte. At the end of the input it returns 0, however often it is called.
  virtual size_t ReadSome(std::span<char> out) = 0;

  size_t Fill(std::span<char> out);

  std::string name_;
  std::string peeked_;
};

// Opens a file or a pipe, or standard input for "-". Opening and reading throw NotFound or Io.
std::unique_ptr<Input> OpenInput(const std::filesystem::path& path);

// Opens the bytes [begin, end) of a regular file. The input's position counts from `begin`.
std::unique_ptr<Input> OpenRange(const std::filesystem::path& path, int64_t begin, int64_t end);

// These decompress `source`, which may be several archives concatenated. Reading throws DataLoss if an archive is
// truncated or damaged.
std::unique_ptr<Input> FromGzip(std::unique_ptr<Input> source);
std::unique_ptr<Input> FromZstd(std::unique_ptr<Input> source);

// Converts `source` from `encoding` to UTF-8. Throws InvalidArgument if iconv does not know the encoding. Reading
// throws InvalidArgument for bytes that are not valid in it.
std::unique_ptr<Input> FromEncoding(std::unique_ptr<Input> source, const std::string& encoding);

}  // namespace walnut::io
