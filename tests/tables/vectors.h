// Short ways between tensors and standard containers.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "walnut/table.h"

namespace walnut::test {

inline Tensor Ints(std::initializer_list<int64_t> elements) { return Tensor::Vector(elements); }
inline Tensor Strings(std::initializer_list<std::string> elements) { return Tensor::Vector(elements); }
inline Tensor Int(int64_t element) { return Tensor::Scalar(element); }

template <typename T = int64_t>
std::vector<T> ElementsOf(const Tensor& tensor) {
  return {tensor.Flat<T>().begin(), tensor.Flat<T>().end()};
}

// For a table of scalars.
template <typename Key, typename Value>
std::map<Key, Value> MapOf(const Table& table) {
  const auto [keys, values] = table.Export();
  std::map<Key, Value> map;
  for (int64_t i = 0; i < keys.size(); ++i) map.emplace(keys.Flat<Key>()[i], values.Flat<Value>()[i]);
  return map;
}

}  // namespace walnut::test
