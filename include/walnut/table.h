// Lookup tables, with no graph needed. docs/tables.md has the rules in full.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include "walnut/tensor.h"

namespace walnut {

namespace tables {
class BasicTable;
}

struct DenseTableOptions {
  // Shaped like the empty key, different from it, and reserved as it is. Remove needs one.
  std::optional<Tensor> deleted_key;
  Shape value_shape;                     // A scalar's or a vector's.
  int64_t initial_num_buckets = 131072;  // A power of two, at least 4.
  float max_load_factor = 0.8F;          // Strictly between 0 and 1.
};

// Where on each line of a text file the key and the value are. The defaults number the words of a vocabulary.
struct TextFileOptions {
  static constexpr int64_t kWholeLine = -2;
  static constexpr int64_t kLineNumber = -1;

  // kWholeLine, kLineNumber or a field, from 0.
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
// Any threads may call any methods: each call is atomic, and const ones run side by side. A call that throws has
// changed nothing. Copies of a Table are handles on the same table, which lives as long as any of them.
class Table {
 public:
  // Filled once, by an initialiser, and read-only from then on. The operator HashTable.
  static Table Static(DType key_dtype, DType value_dtype);

  // The operators MutableHashTable and, with a `value_shape` of rank 1, MutableHashTableOfTensors.
  static Table Mutable(DType key_dtype, DType value_dtype, const Shape& value_shape = {});

  // The operator MutableDenseHashTable, and the one kind whose keys may be vectors. `empty_key` gives the keys their
  // dtype and shape, and may not be used as one. Batches have one dimension.
  static Table Dense(const Tensor& empty_key, DType value_dtype, const DenseTableOptions& options = {});

  DType key_dtype() const;
  DType value_dtype() const;
  const Shape& key_shape() const;
  const Shape& value_shape() const;

  // The number of distinct keys.
  int64_t size() const;

  // False only for a static table that is yet to be filled.
  bool initialized() const;

  // Each key's value. `default_value` stands in for absent keys: one value for all of them, or one for each key.
  Tensor Find(const Tensor& keys, const Tensor& default_value) const;

  // A bool for each key.
  Tensor Contains(const Tensor& keys) const;

  // Adds or overwrites. If a key repeats, its last value wins.
  void Insert(const Tensor& keys, const Tensor& values);

  // Ignores keys that are absent.
  void Remove(const Tensor& keys);

  // A copy of the contents, row for row, in no particular order. A dense table gives a row for each of its buckets.
  TableContents Export() const;

  // Replaces the contents with what Export gave. It initialises a static table.
  void Import(const Tensor& keys, const Tensor& values);

  // Fills a static table from two non-empty vectors. A key may repeat only with an equal value. If the table is filled
  // already, this does nothing provided that the mapping is the same.
  void Initialize(const Tensor& keys, const Tensor& values);

  // Fills a static table with an entry for each line. If it is filled already, this checks the first line and no more.
  void InitializeFromTextFile(const std::filesystem::path& file, const TextFileOptions& options = {});

  // Lets FindTable and the lookup operators reach this table by name, until its container is cleared, and returns it.
  // If the name is taken, returns the table that has it instead, provided that the dtypes are the same.
  [[nodiscard]] Table Share(std::string_view name, std::string_view container = "") const;

  // Whether the two are handles on one table.
  bool operator==(const Table&) const = default;

 private:
  friend class tables::BasicTable;

  explicit Table(std::shared_ptr<tables::BasicTable> table) : table_(std::move(table)) {}

  std::shared_ptr<tables::BasicTable> table_;
};

// Shared tables belong to the process, in named containers. The empty name stands for "localhost".

// Throws NotFound.
Table FindTable(std::string_view name, std::string_view container = "");

// Both free the names. A table itself goes with the last Table that refers to it.
void ClearContainer(std::string_view container);
void ClearAllContainers();

}  // namespace walnut
