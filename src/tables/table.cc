#include "walnut/table.h"

#include <limits>

#include "core/errors.h"
#include "core/format.h"
#include "tables/basic_table.h"
#include "tables/dense_table.h"
#include "tables/oov_buckets.h"
#include "tables/static_table.h"
#include "tables/text_file.h"

namespace walnut {
namespace {

tables::StaticTable& AsStatic(tables::BasicTable& table) {
  auto* static_table = dynamic_cast<tables::StaticTable*>(&table);
  if (static_table == nullptr) {
    throw InvalidArgument("only a static table (HashTable) is initialised; fill a mutable one by Insert or Import");
  }
  return *static_table;
}

}  // namespace

Table Table::Static(DType key_dtype, DType value_dtype) {
  const tables::Schema schema{.key_dtype = key_dtype, .value_dtype = value_dtype};
  return Table(std::make_shared<tables::StaticTable>(schema));
}

Table Table::Mutable(DType key_dtype, DType value_dtype, const Shape& value_shape) {
  const tables::Schema schema{.key_dtype = key_dtype, .value_dtype = value_dtype, .value_shape = value_shape};
  return Table(std::make_shared<tables::BasicTable>(schema));
}

Table Table::Dense(const Tensor& empty_key, DType value_dtype, const DenseTableOptions& options) {
  return Table(std::make_shared<tables::DenseTable>(empty_key, value_dtype, options));
}

DType Table::key_dtype() const { return table_->schema().key_dtype; }
DType Table::value_dtype() const { return table_->schema().value_dtype; }
const Shape& Table::key_shape() const { return table_->schema().key_shape; }
const Shape& Table::value_shape() const { return table_->schema().value_shape; }

int64_t Table::size() const {
  const auto lock = table_->LockToRead();
  return table_->size();
}

bool Table::initialized() const {
  const auto lock = table_->LockToRead();
  return table_->initialized();
}

Tensor Table::Find(const Tensor& keys, const Tensor& default_value) const {
  table_->CheckKeys(keys);
  table_->CheckDefault(keys, default_value);
  const auto lock = table_->LockToRead();
  return table_->Entries().Find(keys, default_value);
}

bool Table::FindInto(int64_t key, DType dtype, void* value) const { return table_->FindInto(key, dtype, value); }

bool Table::FindInto(std::string_view key, DType dtype, void* value) const {
  return table_->FindInto(key, dtype, value);
}

Tensor Table::FindIds(const Tensor& keys, int64_t num_oov_buckets) const {
  if (value_dtype() != DType::kInt64 || key_shape().rank() != 0 || value_shape().rank() != 0) {
    throw InvalidArgument("expected a table from scalar keys to int64 ids, got one from {} {} to {} {}", key_dtype(),
                          key_shape(), value_dtype(), value_shape());
  }
  constexpr int64_t kMostBuckets = std::numeric_limits<int64_t>::max() / 2;  // No id overflows.
  if (num_oov_buckets < 1 || num_oov_buckets > kMostBuckets) {
    throw InvalidArgument("expected num_oov_buckets from 1 to {}, got {}", kMostBuckets, num_oov_buckets);
  }
  table_->CheckKeys(keys);
  const auto lock = table_->LockToRead();
  return table_->Entries().Find(keys, tables::OovIds(keys, table_->size(), num_oov_buckets));
}

Tensor Table::Contains(const Tensor& keys) const {
  table_->CheckKeys(keys);
  const auto lock = table_->LockToRead();
  return table_->Entries().Contains(keys);
}

void Table::Insert(const Tensor& keys, const Tensor& values) {
  table_->CheckKeys(keys);
  table_->CheckValues(keys, values);
  const auto lock = table_->LockToWrite();
  table_->Insert(keys, values);
}

void Table::Remove(const Tensor& keys) {
  table_->CheckKeys(keys);
  const auto lock = table_->LockToWrite();
  table_->Remove(keys);
}

TableContents Table::Export() const {
  const auto lock = table_->LockToRead();
  return table_->Export();
}

void Table::Import(const Tensor& keys, const Tensor& values) {
  const auto lock = table_->LockToWrite();
  table_->Import(keys, values);
}

void Table::Initialize(const Tensor& keys, const Tensor& values) {
  tables::StaticTable& table = AsStatic(*table_);
  if (keys.rank() != 1) throw InvalidArgument("expected a vector of keys, got {}", keys.shape());
  const auto lock = table.LockToWrite();
  table.Import(keys, values);
}

void Table::InitializeFromTextFile(const std::filesystem::path& file, const TextFileOptions& options) {
  tables::StaticTable& table = AsStatic(*table_);
  const bool first_line_only = initialized();
  const auto [keys, values] = tables::ReadTextFile(file, options, key_dtype(), value_dtype(), first_line_only);
  const auto lock = table.LockToWrite();
  if (first_line_only || table.initialized()) return;
  table.Fill(keys, values, [&](int64_t first, int64_t second) {
    return fmt::format("on lines {} and {} of {}", first + 1, second + 1, Quoted(file.native()));
  });
}

}  // namespace walnut
