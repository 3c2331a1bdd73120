// Random calls on tables of every schema, beside the same calls on a std::map.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "core/random.h"
#include "tables/elements.h"
#include "walnut/table.h"

namespace walnut {
namespace {

// The reference knows a key or a value as its elements, printed.
using Row = std::vector<std::string>;

std::vector<Row> RowsOf(const Tensor& tensor) {
  std::vector<Row> rows(tensor.shape()[0]);
  tables::WithElementType(tensor.dtype(), [&]<typename T>(std::type_identity<T>) {
    const MatrixView<const T> matrix = tensor.Matrix<T>();
    for (int64_t row = 0; row < matrix.rows(); ++row) {
      for (const T& element : matrix.Row(row)) {
        if constexpr (std::is_same_v<T, std::string>) {
          rows[row].push_back(element);
        } else {
          rows[row].push_back(std::to_string(element));
        }
      }
    }
  });
  return rows;
}

// Elements take `variety` values, around 0. Strings are runs of NULs, so that only their lengths part a vector's.
Tensor Draw(DType dtype, const Shape& shape, int64_t variety, Random& random) {
  Tensor tensor(dtype, shape);
  tables::WithElementType(dtype, [&]<typename T>(std::type_identity<T>) {
    for (T& element : tensor.Flat<T>()) {
      const int64_t number = random.Below(variety);
      if constexpr (std::is_same_v<T, std::string>) {
        element = std::string(number % 20, '\0') + (number < 20 ? "" : std::to_string(number));
      } else {
        element = static_cast<T>(number - (variety >> 1));
      }
    }
  });
  return tensor;
}

class Twins {
 public:
  Twins(Table table, bool is_dense, int64_t variety, uint64_t seed)
      : table_(std::move(table)), is_dense_(is_dense), variety_(variety), random_(seed) {}

  void Step(int64_t count) {
    const Tensor keys = Draw(table_.key_dtype(), Concat({count}, table_.key_shape()), variety_, random_);
    const Tensor values = Draw(table_.value_dtype(), Concat({count}, table_.value_shape()), 3, random_);
    const int64_t choice = random_.Below(10);
    if (choice < 4) Insert(keys, values, /*replace=*/choice == 0 && !is_dense_);
    if (choice >= 4 && choice < 7) Remove(keys);
    if (choice >= 7) Find(keys, values);
    RC_ASSERT(table_.size() == std::ssize(map_));
  }

  void CheckExport() {
    const auto [keys, values] = table_.Export();
    const std::vector<Row> key_rows = RowsOf(keys), value_rows = RowsOf(values);
    size_t known = 0;
    for (size_t i = 0; i < key_rows.size(); ++i)
      known += map_.contains(key_rows[i]) && map_[key_rows[i]] == value_rows[i];
    RC_ASSERT(known == map_.size());
    RC_ASSERT(std::set(key_rows.begin(), key_rows.end()).size() == map_.size() + is_dense_);  // The empty key.
    table_.Import(keys, values);
  }

 private:
  void Insert(const Tensor& keys, const Tensor& values, bool replace) {
    replace ? table_.Import(keys, values) : table_.Insert(keys, values);
    if (replace) map_.clear();
    const std::vector<Row> key_rows = RowsOf(keys), value_rows = RowsOf(values);
    for (size_t i = 0; i < key_rows.size(); ++i) map_[key_rows[i]] = value_rows[i];
  }

  void Remove(const Tensor& keys) {
    table_.Remove(keys);
    for (const Row& key : RowsOf(keys)) map_.erase(key);
  }

  void Find(const Tensor& keys, const Tensor& defaults) {
    const Tensor shared = Draw(table_.value_dtype(), table_.value_shape(), 3, random_);
    const std::vector<Row> key_rows = RowsOf(keys);
    std::vector<Row> with_own = RowsOf(defaults);
    std::vector<Row> with_shared(key_rows.size(), RowsOf(shared.Reshaped({1, shared.size()}))[0]);
    std::vector<Row> present;
    for (size_t i = 0; i < key_rows.size(); ++i) {
      const auto entry = map_.find(key_rows[i]);
      if (entry != map_.end()) with_own[i] = with_shared[i] = entry->second;
      present.push_back({entry != map_.end() ? "1" : "0"});
    }
    const bool same = RowsOf(table_.Find(keys, defaults)) == with_own &&
                      RowsOf(table_.Find(keys, shared)) == with_shared && RowsOf(table_.Contains(keys)) == present;
    RC_ASSERT(same);
  }

  Table table_;
  bool is_dense_;
  int64_t variety_;
  Random random_;
  std::map<Row, Row> map_;
};

// A key that Draw never gives.
Tensor Reserved(DType dtype, const Shape& shape, int which) {
  Tensor key(dtype, shape);
  if (dtype == DType::kString) key.Flat<std::string>()[0] = std::to_string(-which);
  if (dtype == DType::kInt32) key.Flat<int32_t>()[0] = 1'000'000 * which;
  if (dtype == DType::kInt64) key.Flat<int64_t>()[0] = 1'000'000 * which;
  return key;
}

Table AnyTable(bool is_dense) {
  const DType key = *rc::gen::element(DType::kInt32, DType::kInt64, DType::kString);
  const DType value =
      *rc::gen::element(DType::kBool, DType::kInt32, DType::kInt64, DType::kFloat32, DType::kFloat64, DType::kString);
  const Shape value_shape = *rc::gen::element(Shape(), Shape(), Shape{0}, Shape{1}, Shape{2}, Shape{3}, Shape{9});
  if (!is_dense) return Table::Mutable(key, value, value_shape);
  const Shape key_shape = *rc::gen::element(Shape(), Shape{1}, Shape{2}, Shape{3});
  return Table::Dense(
      Reserved(key, key_shape, 1), value,
      {.deleted_key = Reserved(key, key_shape, 2), .value_shape = value_shape, .initial_num_buckets = 4});
}

void CheckAgainstMap(int runs, int steps, int64_t largest_batch, int64_t most_variety) {
  const auto property = [=] {
    const auto number = [](int64_t low, int64_t high) { return *rc::gen::resize(100, rc::gen::inRange(low, high)); };
    const bool is_dense = number(0, 2) == 1;
    Table table = AnyTable(is_dense);
    const int64_t variety = number(2, table.key_shape().ElementCount() > 1 ? 8 : most_variety);
    Twins twins(std::move(table), is_dense, variety, number(0, 1 << 30));
    for (int step = 1; step <= steps; ++step) {
      twins.Step(number(0, largest_batch));
      if (step % 12 == 0) twins.CheckExport();
    }
  };
  rc::detail::TestParams parameters;
  parameters.seed = 2018;
  parameters.maxSuccess = runs;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

TEST(TablePropertyTest, SmallBatchesMatchAMap) { CheckAgainstMap(/*runs=*/200, /*steps=*/24, 12, 60); }

TEST(TablePropertyTest, BatchesOfSeveralBlocksMatchAMap) { CheckAgainstMap(/*runs=*/6, /*steps=*/12, 2200, 4000); }

}  // namespace
}  // namespace walnut
