// Named arrays in the safetensors format, aligned for use in place and guarded by checksums. Any safetensors library
// reads these files. docs/model-file.md gives the layout.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/buffer.h"
#include "core/function_ref.h"
#include "walnut/error.h"

namespace walnut::io {

// Identifies the format of a file's contents. A reader accepts its own version and earlier ones.
struct FileFormat {
  std::string_view name;  // Such as "walnut model". Messages use it too.
  int version = 1;
};

// Returns the safetensors name for an element type.
template <typename T>
constexpr std::string_view StoredType() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
  if (std::is_same_v<T, bool>) return "BOOL";
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? "F32" : "F64";
  if (std::is_unsigned_v<T> || std::is_same_v<T, char>) {
    return sizeof(T) == 1 ? "U8" : sizeof(T) == 2 ? "U16" : sizeof(T) == 4 ? "U32" : "U64";
  }
  return sizeof(T) == 1 ? "I8" : sizeof(T) == 2 ? "I16" : sizeof(T) == 4 ? "I32" : "I64";
}

struct StoredTensor {
  std::string type;  // A StoredType.
  std::vector<int64_t> shape;
  std::string_view bytes;
};

using StoredTensors = std::map<std::string, StoredTensor, std::less<>>;
using Metadata = std::map<std::string, std::string, std::less<>>;

// Writes a safetensors file. It borrows the arrays that it is given, so they must live until the file is written. Equal
// contents always give identical bytes. Names and metadata must be UTF-8, and names that start with two underscores are
// reserved.
class SafetensorsWriter {
 public:
  explicit SafetensorsWriter(FileFormat format);

  void Set(std::string key, std::string value) { metadata_[std::move(key)] = std::move(value); }

  // Throws InvalidArgument for a name that is taken, or a shape that does not fit the bytes.
  void Add(const std::string& name, StoredTensor tensor);

  template <typename T>
  void Add(const std::string& name, std::span<const T> elements, std::vector<int64_t> shape) {
    const std::string_view bytes(reinterpret_cast<const char*>(elements.data()), elements.size_bytes());
    Add(name, {std::string(StoredType<T>()), std::move(shape), bytes});
  }
  template <typename T>
  void Add(const std::string& name, std::span<const T> elements) {
    Add(name, elements, {std::ssize(elements)});
  }

  // A Stream passes a tensor's bytes to `write`, in pieces of any size. Each stream is called once, in the order of the
  // tensors' names.
  using Stream = std::function<void(FunctionRef<void(std::string_view)> write)>;

  // Changes a tensor that was already added so that it has `rows` rows, and takes its bytes from `stream`.
  void Replace(const std::string& name, int64_t rows, Stream stream);

  const StoredTensors& tensors() const { return tensors_; }

  // Writes the file atomically, through an AtomicFile. Returns its checksums, as SafetensorsReader::checksums does.
  std::string Save(const std::filesystem::path& path) const;
  std::string ToBytes() const;

 private:
  std::string Write(FunctionRef<void(std::string_view)> write) const;

  Metadata metadata_;
  StoredTensors tensors_;
  std::map<std::string, Stream> streams_;
};

// Verifies a safetensors file and gives access to its contents. Asking for a key or a tensor that is missing, or for
// the wrong element type, throws DataLoss.
class SafetensorsReader {
 public:
  // Verifies every byte, in parallel. `bytes` must start on a kAlignment boundary, and `source` names them in messages.
  // Throws FailedPrecondition for a later version, and DataLoss for anything else that is not an intact file of
  // `format`. If `checked` is given, it is called with each range of bytes after that range is hashed, on any thread.
  SafetensorsReader(SharedArray<char> bytes, FileFormat format, std::string source,
                    void (*checked)(std::string_view) = nullptr);

  const Metadata& metadata() const { return metadata_; }
  const StoredTensors& tensors() const { return tensors_; }  // Leaves out the reserved tensors.
  const std::string& Get(std::string_view key) const;
  const StoredTensor& Find(std::string_view name) const;

  // Returns the bytes that end the file. They depend on all the rest, so they identify its contents.
  std::string_view checksums() const { return checksums_; }

  // Returns a tensor's elements as a flat array, without a copy. The array keeps the file's memory alive.
  template <typename T>
  SharedArray<T> Array(std::string_view name) const {
    const std::string_view bytes = BytesOf(name, StoredType<T>());
    return {{reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)}, file_};
  }

  // Returns a DataLoss error that names this file and describes `fault`, for a caller to throw.
  Error Damaged(std::string_view fault) const;

 private:
  std::string_view HeaderOf(std::string_view file) const;
  void CheckVersion() const;
  void CheckSums(const std::vector<std::string_view>& blocks, std::string_view stored) const;
  std::string_view BytesOf(std::string_view name, std::string_view type) const;

  std::shared_ptr<const SharedArray<char>> file_;
  FileFormat format_;
  std::string source_;
  void (*checked_)(std::string_view);
  Metadata metadata_;
  StoredTensors tensors_;
  std::string_view checksums_;
};

// Returns whether `path` is a regular file that starts like a file of this format, in any version.
bool HasFormat(const std::filesystem::path& path, FileFormat format);

// Returns whether `path` is a regular file that ends in these checksums. It reads nothing else.
bool HasChecksums(const std::filesystem::path& path, std::string_view checksums);

}  // namespace walnut::io
