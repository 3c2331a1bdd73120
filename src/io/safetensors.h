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

// What a file holds. A reader takes its own version and earlier ones.
struct FileFormat {
  std::string_view name;  // Such as "walnut model". Messages use it too.
  int version = 1;
};

// The format's name for an element type.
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

// Borrows the arrays that it is given, and writes them from where they lie. The bytes depend on the contents alone.
// Names and metadata must be UTF-8, and names that start with two underscores are the format's own.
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

  // Writes a tensor's bytes in pieces of any size. It is called once, and tensors are written in order of their names.
  using Stream = std::function<void(FunctionRef<void(std::string_view)> write)>;

  // Makes a tensor that was added `rows` long, and takes its bytes from the stream.
  void Replace(const std::string& name, int64_t rows, Stream stream);

  const StoredTensors& tensors() const { return tensors_; }

  // Through an AtomicFile.
  void Save(const std::filesystem::path& path) const;
  std::string ToBytes() const;

 private:
  void Write(FunctionRef<void(std::string_view)> write) const;

  Metadata metadata_;
  StoredTensors tensors_;
  std::map<std::string, Stream> streams_;
};

// The checked contents of a file. Whatever is missing, or not as asked for, throws DataLoss.
class SafetensorsReader {
 public:
  // `bytes` must start on a kAlignment boundary, and `source` names them in messages. Checks every byte, in parallel.
  // Throws FailedPrecondition for a later version, and DataLoss for anything else that is not an intact `format`.
  // `checked` is told of each stretch of bytes afterwards, on any thread.
  SafetensorsReader(SharedArray<char> bytes, FileFormat format, std::string source,
                    void (*checked)(std::string_view) = nullptr);

  const Metadata& metadata() const { return metadata_; }
  const StoredTensors& tensors() const { return tensors_; }  // Without the format's own.
  const std::string& Get(std::string_view key) const;
  const StoredTensor& Find(std::string_view name) const;

  // The elements in place, whatever their shape. They keep the file's memory alive.
  template <typename T>
  SharedArray<T> Array(std::string_view name) const {
    const std::string_view bytes = BytesOf(name, StoredType<T>());
    return {{reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)}, file_};
  }

  // The error for a fault in these contents.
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
};

// Whether `path` is a regular file that starts as one of this format does, in any version.
bool HasFormat(const std::filesystem::path& path, FileFormat format);

}  // namespace walnut::io
