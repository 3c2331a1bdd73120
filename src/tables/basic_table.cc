#include "tables/basic_table.h"

#include "core/errors.h"
#include "core/format.h"
#include "core/memory.h"

namespace walnut::tables {
namespace {

Schema Checked(Schema schema) {
  const DType key = schema.key_dtype;
  if (key != DType::kInt32 && key != DType::kInt64 && key != DType::kString) {
    throw InvalidArgument("expected keys of int32, int64 or string, got {}", key);
  }
  if (schema.value_dtype == DType::kInt8 || schema.value_dtype == DType::kResource) {
    throw InvalidArgument("expected values of bool, int32, int64, float32, float64 or string, got {}",
                          schema.value_dtype);
  }
  if (schema.key_shape.rank() > 1 || schema.key_shape.ElementCount() == 0) {
    throw InvalidArgument("expected a key to be a scalar or a non-empty vector, got {}", schema.key_shape);
  }
  if (!schema.value_shape.IsFullyKnown() || schema.value_shape.rank() > 1) {
    throw InvalidArgument("expected value_shape to be [] or one known size, got {}", schema.value_shape);
  }
  RequireMemory(static_cast<double>(schema.value_shape.ElementCount()) * SizeOf(schema.value_dtype), "one value");
  return schema;
}

void CheckDType(std::string_view what, const Tensor& tensor, DType dtype) {
  if (tensor.dtype() != dtype) {
    throw InvalidArgument("expected {} of the table's dtype, {}, got {}", what, dtype, tensor.dtype());
  }
}

}  // namespace

BasicTable::BasicTable(const Schema& schema) : schema_(Checked(schema)), store_(schema_) {}

void BasicTable::RefuseFindOne(bool is_string_key, DType value_dtype) const {
  throw InvalidArgument("expected a table from scalar {} keys to scalar {} values, got one from {} {} to {} {}",
                        is_string_key ? "string" : "integer", value_dtype, schema_.key_dtype, schema_.key_shape,
                        schema_.value_dtype, schema_.value_shape);
}

void BasicTable::CheckKeys(const Tensor& keys) const {
  CheckDType("keys", keys, schema_.key_dtype);
  const Shape& key_shape = schema_.key_shape;
  if (key_shape.rank() == 1 && (keys.rank() == 0 || keys.shape()[keys.rank() - 1] != key_shape[0])) {
    throw InvalidArgument("expected keys whose shape ends in {}, got {}", key_shape, keys.shape());
  }
}

void BasicTable::CheckValues(const Tensor& keys, const Tensor& values) const {
  CheckDType("values", values, schema_.value_dtype);
  if (const Shape shape = Concat(schema_.BatchOf(keys), schema_.value_shape); values.shape() != shape) {
    throw InvalidArgument("expected values {} for keys {}, got {}", shape, keys.shape(), values.shape());
  }
}

void BasicTable::CheckDefault(const Tensor& keys, const Tensor& default_value) const {
  CheckDType("default_value", default_value, schema_.value_dtype);
  if (default_value.shape() == schema_.value_shape) return;
  if (const Shape shape = Concat(schema_.BatchOf(keys), schema_.value_shape); default_value.shape() != shape) {
    throw InvalidArgument("expected default_value {}, or {} with one for each key, got {}", schema_.value_shape, shape,
                          default_value.shape());
  }
}

void BasicTable::Import(const Tensor& keys, const Tensor& values) {
  CheckKeys(keys);
  CheckValues(keys, values);
  Replace(Filled(keys, values));
}

void BasicTable::Restore(const Tensor& keys, const Tensor& values) {
  if (keys.rank() != 1) throw InvalidArgument("expected a vector of saved keys, got {}", keys.shape());
  BasicTable::Import(keys, values);
}

Store BasicTable::Filled(const Tensor& keys, const Tensor& values) const {
  Store store(schema_);
  store.Insert(keys, values);
  return store;
}

}  // namespace walnut::tables
