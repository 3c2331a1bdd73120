// Typed access to the elements of keys and values, for the few places that cannot treat them as raw bytes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <type_traits>

#include "walnut/tensor.h"

namespace walnut::tables {

// Calls `body(std::type_identity<T>())` with the element type of a dtype that a table can hold.
template <typename Body>
auto WithElementType(DType dtype, Body body) {
  switch (dtype) {
    case DType::kBool:
      return body(std::type_identity<bool>());
    case DType::kInt32:
      return body(std::type_identity<int32_t>());
    case DType::kInt64:
      return body(std::type_identity<int64_t>());
    case DType::kFloat32:
      return body(std::type_identity<float>());
    case DType::kFloat64:
      return body(std::type_identity<double>());
    default:
      return body(std::type_identity<std::string>());
  }
}

// Copies between two tensors of one dtype. The offsets and `count` are in elements.
inline void CopyElements(const Tensor& from, int64_t from_offset, Tensor& to, int64_t to_offset, int64_t count) {
  WithElementType(from.dtype(), [&]<typename T>(std::type_identity<T>) {
    std::copy_n(from.Flat<T>().data() + from_offset, count, to.Flat<T>().data() + to_offset);
  });
}

}  // namespace walnut::tables
