#include "tables/dense_table.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/errors.h"
#include "core/format.h"
#include "core/memory.h"
#include "tables/elements.h"

namespace walnut::tables {
namespace {

bool IsBucketCount(int64_t count) { return count >= 4 && std::has_single_bit(static_cast<uint64_t>(count)); }

// Calls `visit` with the number of each row of `keys` that equals `key`.
void ForRowsEqualTo(const Tensor& key, const Tensor& keys, FunctionRef<void(int64_t)> visit) {
  WithElementType(key.dtype(), [&]<typename T>(std::type_identity<T>) {
    const std::span<const T> wanted = key.Flat<T>();
    const std::span<const T> all = keys.Flat<T>();
    for (auto at = all.begin(); (at = std::find(at, all.end(), wanted[0])) != all.end(); ++at) {
      const size_t offset = at - all.begin();
      if (offset % wanted.size() == 0 && std::equal(wanted.begin(), wanted.end(), at)) visit(offset / wanted.size());
    }
  });
}

void RefuseReserved(std::string_view name, const Tensor& reserved, const Tensor& keys) {
  ForRowsEqualTo(reserved, keys, [&](int64_t row) {
    throw InvalidArgument("key {} of the batch is the table's {}, which is reserved", row, name);
  });
}

void RefuseReserved(std::string_view name, const Tensor& reserved, const ScalarKey& key) {
  const ScalarKey reserved_key = reserved.dtype() == DType::kString  ? ScalarKey(reserved.Flat<std::string>()[0])
                                 : reserved.dtype() == DType::kInt64 ? ScalarKey(reserved.Flat<int64_t>()[0])
                                                                     : ScalarKey(reserved.Flat<int32_t>()[0]);
  if (key == reserved_key) throw InvalidArgument("the key is the table's {}, which is reserved", name);
}

Tensor CheckedDeletedKey(const Tensor& deleted_key, const Tensor& empty_key) {
  if (deleted_key.dtype() != empty_key.dtype() || deleted_key.shape() != empty_key.shape()) {
    throw InvalidArgument("expected deleted_key to be {} {}, like empty_key, got {} {}", empty_key.dtype(),
                          empty_key.shape(), deleted_key.dtype(), deleted_key.shape());
  }
  ForRowsEqualTo(empty_key, deleted_key, [](int64_t) { throw InvalidArgument("deleted_key must not be empty_key"); });
  return deleted_key.Clone();
}

Tensor Gather(const Tensor& matrix, std::span<const int64_t> rows) {
  const int64_t length = matrix.shape()[1];
  Tensor result = Tensor::Uninitialized(matrix.dtype(), {std::ssize(rows), length});
  for (size_t i = 0; i < rows.size(); ++i) CopyElements(matrix, rows[i] * length, result, i * length, length);
  return result;
}

}  // namespace

DenseTable::DenseTable(const Tensor& empty_key, DType value_dtype, const DenseTableOptions& options)
    : BasicTable({.key_dtype = empty_key.dtype(),
                  .value_dtype = value_dtype,
                  .key_shape = empty_key.shape(),
                  .value_shape = options.value_shape}),
      empty_key_(empty_key.Clone()),
      max_load_factor_(options.max_load_factor),
      buckets_(options.initial_num_buckets) {
  if (options.deleted_key) deleted_key_ = CheckedDeletedKey(*options.deleted_key, empty_key);
  if (!(max_load_factor_ > 0 && max_load_factor_ < 1)) {
    throw InvalidArgument("expected max_load_factor strictly between 0 and 1, got {}", max_load_factor_);
  }
  if (!IsBucketCount(buckets_)) {
    throw InvalidArgument("expected initial_num_buckets to be a power of two and at least 4, got {}", buckets_);
  }
  RequireRoom(buckets_);
}

void DenseTable::RequireRoom(int64_t buckets) const {
  const double row_bytes = empty_key_.bytes() + value_length() * SizeOf(schema().value_dtype);
  RequireMemory(row_bytes * static_cast<double>(buckets), fmt::format("a dense table of {} buckets", buckets));
}

void DenseTable::CheckKeys(const Tensor& keys) const {
  BasicTable::CheckKeys(keys);
  if (keys.size() / key_length() != (keys.rank() == 0 ? 1 : keys.shape()[0])) {
    throw InvalidArgument("a dense table takes one batch dimension: expected keys {}, got {}",
                          Concat({kUnknown}, schema().key_shape), keys.shape());
  }
  RefuseReserved("empty_key", empty_key_, keys);
  if (deleted_key_) RefuseReserved("deleted_key", *deleted_key_, keys);
}

void DenseTable::CheckAbsent(const ScalarKey& key) const {
  RefuseReserved("empty_key", empty_key_, key);
  if (deleted_key_) RefuseReserved("deleted_key", *deleted_key_, key);
}

void DenseTable::Insert(const Tensor& keys, const Tensor& values) {
  const int64_t most = size() + keys.size() / key_length();
  int64_t buckets = buckets_;
  while (static_cast<float>(most) > static_cast<float>(buckets) * max_load_factor_) RequireRoom(buckets *= 2);
  BasicTable::Insert(keys, values);
  buckets_ = buckets;
}

void DenseTable::Remove(const Tensor& keys) {
  if (!deleted_key_) throw Unimplemented("a dense table takes removals only if it was made with a deleted_key");
  BasicTable::Remove(keys);
}

TableContents DenseTable::Export() const {
  const TableContents entries = BasicTable::Export();
  Tensor keys = Tensor::Uninitialized(schema().key_dtype, {buckets_, key_length()});
  Tensor values(schema().value_dtype, {buckets_, value_length()});
  CopyElements(entries.keys, 0, keys, 0, entries.keys.size());
  CopyElements(entries.values, 0, values, 0, entries.values.size());
  for (int64_t row = size(); row < buckets_; ++row) CopyElements(empty_key_, 0, keys, row * key_length(), key_length());
  return {.keys = keys, .values = values};
}

void DenseTable::Import(const Tensor& keys, const Tensor& values) {
  const int64_t buckets = keys.rank() == 2 ? keys.shape()[0] : 0;
  if (keys.dtype() != schema().key_dtype || values.dtype() != schema().value_dtype || !IsBucketCount(buckets) ||
      keys.shape() != Shape{buckets, key_length()} || values.shape() != Shape{buckets, value_length()}) {
    throw InvalidArgument(
        "expected keys {} [B,{}] and values {} [B,{}], where B is a power of two and at least 4, got {} {} and {} {}",
        schema().key_dtype, key_length(), schema().value_dtype, value_length(), keys.dtype(), keys.shape(),
        values.dtype(), values.shape());
  }
  const Buffer<int64_t> rows = OrdinaryRows(keys);
  Replace(Filled(Gather(keys, rows), Gather(values, rows)));
  buckets_ = buckets;
}

Tensor DenseTable::ReservedKeys() const {
  Tensor keys(schema().key_dtype, Concat({deleted_key_ ? 2 : 1}, schema().key_shape));
  CopyElements(empty_key_, 0, keys, 0, key_length());
  if (deleted_key_) CopyElements(*deleted_key_, 0, keys, key_length(), key_length());
  return keys;
}

void DenseTable::CheckReservedKeys(const Tensor& saved) const {
  const Tensor own = ReservedKeys();
  bool is_same = false;
  if (saved.dtype() == own.dtype() && saved.shape() == own.shape()) {
    ForRowsEqualTo(own, saved, [&](int64_t) { is_same = true; });
  }
  if (!is_same) throw InvalidArgument("the table was saved with another empty_key or deleted_key than it has now");
}

Buffer<int64_t> DenseTable::OrdinaryRows(const Tensor& keys) const {
  Buffer<int64_t> rows(keys.shape()[0]);
  std::iota(rows.begin(), rows.end(), 0);
  const auto strike = [&](int64_t row) { rows[row] = -1; };
  ForRowsEqualTo(empty_key_, keys, strike);
  if (deleted_key_) ForRowsEqualTo(*deleted_key_, keys, strike);
  std::erase(rows, -1);
  return rows;
}

}  // namespace walnut::tables
