// Writes and reads one part of a model file: the arrays and values whose names start with one prefix. A scorer that
// is made of other scorers gives each a prefix of its own.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "core/buffer.h"
#include "data/ids.h"
#include "io/safetensors.h"
#include "models/factors.h"

namespace walnut::models {

// Borrows the file, which in turn borrows every array that is added.
class PartWriter {
 public:
  explicit PartWriter(io::SafetensorsWriter& file, std::string prefix = "") : file_(file), prefix_(std::move(prefix)) {}

  PartWriter Within(std::string_view prefix) const { return PartWriter(file_, FullName(prefix)); }

  template <typename T>
  void AddArray(std::string_view name, const SharedArray<T>& elements) {
    file_.Add(FullName(name), elements.span());
  }
  void AddMatrix(std::string_view name, const Factors& matrix);
  void AddIds(std::string_view name, const data::Ids& ids);
  void SetNumber(std::string_view key, double value);

 private:
  std::string FullName(std::string_view name) const { return prefix_ + std::string(name); }

  io::SafetensorsWriter& file_;
  std::string prefix_;
};

// Borrows the file. The arrays that it returns lie in the file's memory, and keep that alive. Every method throws
// DataLoss, naming the array or value, if that is missing or not as asked for.
class PartReader {
 public:
  explicit PartReader(const io::SafetensorsReader& file, std::string prefix = "")
      : file_(file), prefix_(std::move(prefix)) {}

  PartReader Within(std::string_view prefix) const { return PartReader(file_, FullName(prefix)); }

  template <typename T>
  SharedArray<T> Array(std::string_view name) const {
    return file_.Array<T>(FullName(name));
  }

  // Checks the size, and that every element is finite.
  Factors FiniteMatrix(std::string_view name, int64_t rows, int64_t width) const;

  // Checks that every element lies in [0, count).
  SharedArray<int32_t> Rows(std::string_view name, int32_t count) const;

  data::Ids Ids(std::string_view name, IdType type = IdType::kText) const;

  // Returns `absent` if the file lacks the key.
  double FiniteNumber(std::string_view key, double absent) const;

  // Checks that the file has the key, with a whole number from 0 to `most`.
  int64_t WholeNumber(std::string_view key, int64_t most) const;

  // A loader states with this whatever else its scorer relies on, since a file may be made to pass the checksums.
  void Require(bool is_sound, std::string_view name) const;

 private:
  std::string FullName(std::string_view name) const { return prefix_ + std::string(name); }

  const io::SafetensorsReader& file_;
  std::string prefix_;
};

// Whether `offsets` divide that many members into that many groups.
bool AreOffsets(std::span<const int64_t> offsets, int64_t groups, int64_t members);

}  // namespace walnut::models
