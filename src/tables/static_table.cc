#include "tables/static_table.h"

#include <numeric>

#include "core/errors.h"
#include "core/format.h"
#include "tables/elements.h"

namespace walnut::tables {
namespace {

std::string Describe(const Tensor& tensor, int64_t index) {
  return WithElementType(tensor.dtype(), [&]<typename T>(std::type_identity<T>) {
    if constexpr (std::is_same_v<T, std::string>) {
      return Quoted(tensor.Flat<T>()[index]);
    } else {
      return fmt::format("{}", tensor.Flat<T>()[index]);
    }
  });
}

bool Equal(const Tensor& a, int64_t i, const Tensor& b, int64_t j) {
  return WithElementType(a.dtype(),
                         [&]<typename T>(std::type_identity<T>) { return a.Flat<T>()[i] == b.Flat<T>()[j]; });
}

bool IsNan(const Tensor& tensor, int64_t index) { return !Equal(tensor, index, tensor, index); }

// For each key, the last position at which it stands.
Tensor LastPositions(const Tensor& keys) {
  Tensor positions = Tensor::Uninitialized(DType::kInt64, keys.shape());
  std::iota(positions.Flat<int64_t>().begin(), positions.Flat<int64_t>().end(), 0);
  Store store({.key_dtype = keys.dtype(), .value_dtype = DType::kInt64});
  store.Insert(keys, positions);
  return store.Find(keys, positions);
}

// The values with each key's first in the place of its last, which is the one that an Insert keeps. Equal values can
// still differ, as 0.0 and -0.0 do. Throws if a key's values are not all equal.
Tensor FirstValuesLast(const Tensor& keys, const Tensor& values, StaticTable::Places places) {
  const Tensor last_positions = LastPositions(keys);
  Buffer<int64_t> first_by_last(keys.size(), -1);
  Tensor result = values.Clone();
  for (int64_t i = 0; i < keys.size(); ++i) {
    const int64_t last = last_positions.Flat<int64_t>()[i];
    int64_t& first = first_by_last[last];
    if (first < 0) {
      first = i;
      CopyElements(values, first, result, last, 1);
    } else if (!Equal(values, first, values, i)) {
      throw FailedPrecondition("the key {} has two values, {} and {}, {}; keep one of them", Describe(keys, i),
                               Describe(values, first), Describe(values, i), places(first, i));
    }
  }
  return result;
}

void RequireSameMapping(const Store& held, const Store& offered) {
  constexpr std::string_view kRule = "a static table is filled once, and this one holds another mapping";
  if (held.size() != offered.size()) {
    throw FailedPrecondition("{}: it has {} keys, not {}", kRule, held.size(), offered.size());
  }
  const auto [keys, values] = offered.Export();
  const Tensor known = held.Contains(keys);
  const Tensor held_values = held.Find(keys, values);
  for (int64_t i = 0; i < keys.size(); ++i) {
    if (!known.Flat<bool>()[i]) throw FailedPrecondition("{}: it lacks the key {}", kRule, Describe(keys, i));
    if (!Equal(held_values, i, values, i) && !(IsNan(held_values, i) && IsNan(values, i))) {
      throw FailedPrecondition("{}: the key {} has the value {}, not {}", kRule, Describe(keys, i),
                               Describe(held_values, i), Describe(values, i));
    }
  }
}

}  // namespace

const Store& StaticTable::Entries() const {
  if (!initialized()) throw FailedPrecondition("the table is not initialised; initialise it before looking keys up");
  return BasicTable::Entries();
}

void StaticTable::Insert(const Tensor&, const Tensor&) {
  throw Unimplemented("a static table (HashTable) takes no inserts; use a mutable one");
}

void StaticTable::Remove(const Tensor&) {
  throw Unimplemented("a static table (HashTable) takes no removals; use a mutable one");
}

TableContents StaticTable::Export() const {
  if (!initialized()) throw Aborted("the table is not initialised; initialise it before exporting it");
  return BasicTable::Export();
}

void StaticTable::Import(const Tensor& keys, const Tensor& values) {
  CheckKeys(keys);
  CheckValues(keys, values);
  if (keys.size() == 0) throw InvalidArgument("expected at least one key for a static table, got {}", keys.shape());
  Fill(keys, values, [](int64_t first, int64_t second) { return fmt::format("at indices {} and {}", first, second); });
}

void StaticTable::Fill(const Tensor& keys, const Tensor& values, Places places) {
  Store store = Filled(keys, values);
  if (store.size() < keys.size()) store.Insert(keys, FirstValuesLast(keys, values, places));
  if (initialized()) {
    RequireSameMapping(Entries(), store);
  } else {
    Replace(std::move(store));
  }
}

}  // namespace walnut::tables
