// Walnut's tables, through the public interface alone.
#include <span>
#include <string>

#include "contestant.h"
#include "walnut/table.h"

namespace walnut::bench {
namespace {

template <typename Key>
Tensor FindEach(const Table& table, std::span<const Key> keys) {
  Tensor found = Tensor::Uninitialized(DType::kInt64, {std::ssize(keys)});
  int64_t* value = found.Flat<int64_t>().data();
  for (const Key& key : keys) *value++ = table.FindOne<int64_t>(key).value_or(-1);
  return found;
}

}  // namespace

Result RunTable(std::string_view job, const NamedTensors& inputs, double budget) {
  const Tensor& keys = inputs.at("keys");
  const Tensor& queries = inputs.at("queries");
  const Tensor absent = Tensor::Scalar<int64_t>(-1);
  Table table = Table::Mutable(keys.dtype(), DType::kInt64);
  const auto start_afresh = [&] { table = Table::Mutable(keys.dtype(), DType::kInt64); };
  const auto insert = [&] { table.Insert(keys, inputs.at("values")); };
  const auto find = [&] {
    if (job != "find one") return table.Find(queries, absent);
    return keys.dtype() == DType::kString ? FindEach(table, queries.Flat<std::string>())
                                          : FindEach(table, queries.Flat<int64_t>());
  };
  if (job != "insert") insert();
  const double seconds =
      job == "insert" ? TypicalSeconds(budget, insert, start_afresh) : TypicalSeconds(budget, [&] { find(); });
  return {seconds, {{"values", find()}}};
}

}  // namespace walnut::bench
