// Lookup tables, with no graph needed. docs/tables.md has the rules in full.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "walnut/tensor.h"

namespace walnut {

namespace tables {
class BasicTable;
}

struct DenseTableOptions {
  // A second reserved key, which Remove requires. It must have the empty key's shape and a different value.
  std::optional<Tensor> deleted_key;
  Shape value_shape;                     // The shape of one value: a scalar or a vector.
  int64_t initial_num_buckets = 131072;  // A power of two, at least 4.
  float max_load_factor = 0.8F;          // Strictly between 0 and 1.
};

// Says where the key and the value are on each line of a text file. The defaults map each word of a vocabulary to its
// line number.
struct TextFileOptions {
  static constexpr int64_t kWholeLine = -2;
  static constexpr int64_t kLineNumber = -1;

  // Each index is kWholeLine, kLineNumber, or the position of a field, counted from 0.
  int64_t key_index = kWholeLine;
  int64_t value_index = kLineNumber;
  int64_t vocab_size = -1;  // How many lines to read; -1 reads all.
  char delimiter = '\t';
  int64_t offset = 0;  // The number that kLineNumber gives the first line.
};

struct TableContents {
  Tensor keys;
  Tensor values;
};

// A map from int32, int64 or string keys to bool, int32, int64, float32, float64 or string values.
//
//   Table table = Table::Mutable(DType::kString, DType::kInt64);
//   table.Insert(Tensor::Vector<std::string>({"oak", "elm"}), Tensor::Vector<int64_t>({3, 5}));
//   Tensor found = table.Find(Tensor::Vector<std::string>({"elm", "ash"}), Tensor::Scalar<int64_t>(-1));  // 5, -1
//
// Calls take keys of shape `batch + key_shape()` and values of shape `batch + value_shape()`, for a batch of any rank.
// A Table is thread-safe: each call is atomic, and const calls run concurrently. A call that throws has changed
// nothing. Copies of a Table are handles on the same table, which lives as long as any of them.
class Table {
 public:
  // Makes a table that an initialiser fills once, and that is read-only from then on. It backs the operator HashTable.
  static Table Static(DType key_dtype, DType value_dtype);

  // Makes a table that can change at any time. It backs the operators MutableHashTable and, with a `value_shape` of
  // rank 1, MutableHashTableOfTensors.
  static Table Mutable(DType key_dtype, DType value_dtype, const Shape& value_shape = {});

  // Makes the table behind the operator MutableDenseHashTable, the only one whose keys may be vectors. `empty_key`
  // gives the keys their dtype and shape, and may not be used as a key. Batches must have one dimension.
  static Table Dense(const Tensor& empty_key, DType value_dtype, const DenseTableOptions& options = {});

  DType key_dtype() const;
  DType value_dtype() const;
  const Shape& key_shape() const;
  const Shape& value_shape() const;

  // Returns the number of distinct keys.
  int64_t size() const;

  // Returns false only for a static table that has not been filled yet.
  bool initialized() const;

  // Returns each key's value. An absent key gets `default_value`, which holds either one value or one for each key.
  // The result has the keys' LoD.
  Tensor Find(const Tensor& keys, const Tensor& default_value) const;

  // Returns the value of one key, or nothing if it is absent, without the cost of tensors. The table's keys and values
  // must be scalars, and T the type of its values. The first form serves int32 and int64 keys.
  //
  //   int64_t id = table.FindOne<int64_t>("elm").value_or(-1);
  template <typename T>
  std::optional<T> FindOne(int64_t key) const {
    T value{};
    return FindInto(key, DTypeOf<T>(), &value) ? std::optional(std::move(value)) : std::nullopt;
  }
  template <typename T>
  std::optional<T> FindOne(std::string_view key) const {
    T value{};
    return FindInto(key, DTypeOf<T>(), &value) ? std::optional(std::move(value)) : std::nullopt;
  }

  // Works like Find on a vocabulary, which maps scalar keys to int64 ids. An absent key gets the id size() + b, where b
  // is one of `num_oov_buckets` buckets, picked by a hash of the key as in TensorFlow's StaticVocabularyTable.
  Tensor FindIds(const Tensor& keys, int64_t num_oov_buckets) const;

  // Returns a bool for each key, true if the table has it.
  Tensor Contains(const Tensor& keys) const;

  // Adds entries, or overwrites existing ones. If a key repeats, its last value wins.
  void Insert(const Tensor& keys, const Tensor& values);

  // Removes these keys, and ignores any that are absent.
  void Remove(const Tensor& keys);

  // Returns a copy of the keys and their values, in no particular order. A dense table gives one row for each bucket.
  TableContents Export() const;

  // Replaces the contents with tensors that Export returned. On a static table, this counts as initialising it.
  void Import(const Tensor& keys, const Tensor& values);

  // Fills a static table from two non-empty vectors. A key may repeat only with an equal value. If the table is filled
  // already, this does nothing provided that the mapping is the same.
  void Initialize(const Tensor& keys, const Tensor& values);

  // Fills a static table with an entry for each line. If it is filled already, this checks the first line and no more.
  void InitializeFromTextFile(const std::filesystem::path& file, const TextFileOptions& options = {});

  // Registers this table under a name, so that FindTable and the lookup operators can reach it until its container is
  // cleared, and returns it. If the name is taken, returns the table that has it instead, which must have the same
  // dtypes.
  [[nodiscard]] Table Share(std::string_view name, std::string_view container = "") const;

  // Returns whether the two are handles on the same table.
  bool operator==(const Table&) const = default;

 private:
  friend class tables::BasicTable;

  explicit Table(std::shared_ptr<tables::BasicTable> table) : table_(std::move(table)) {}

  // These return whether the key is there, and if so write its value to an element of type `dtype`.
  bool FindInto(int64_t key, DType dtype, void* value) const;
  bool FindInto(std::string_view key, DType dtype, void* value) const;

  std::shared_ptr<tables::BasicTable> table_;
};

// Shared tables belong to the process, in named containers. The empty name stands for "localhost".

// Returns the shared table with this name, or throws NotFound.
Table FindTable(std::string_view name, std::string_view container = "");

// These unregister the tables of one container, or of all. A table is destroyed only with the last Table that refers to
// it.
void ClearContainer(std::string_view container);
void ClearAllContainers();

}  // namespace walnut
