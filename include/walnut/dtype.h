// The element types of tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

namespace walnut {

enum class DType { kBool, kInt8, kInt32, kInt64, kFloat32, kFloat64, kString, kResource };

// The element type of a kResource tensor. It names something that outlives a call, such as a lookup table.
struct ResourceHandle {
  std::string container;
  std::string name;

  bool operator==(const ResourceHandle&) const = default;
};

// Returns "bool", "int8", "int32", "int64", "float32", "float64", "string" or "resource".
std::string_view Name(DType dtype);

// Returns the dtype with this name. Throws InvalidArgument, listing the valid names, if there is none.
DType ParseDType(std::string_view name);

// Returns the size of one element in bytes.
size_t SizeOf(DType dtype);

// Returns whether memcpy may copy the elements, which holds for all dtypes except strings and resources.
constexpr bool IsPlain(DType dtype) { return dtype != DType::kString && dtype != DType::kResource; }
constexpr bool IsFloat(DType dtype) { return dtype == DType::kFloat32 || dtype == DType::kFloat64; }

// Returns the dtype whose elements are of type T.
template <typename T>
constexpr DType DTypeOf() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_same_v<T, int8_t>) {
    return DType::kInt8;
  } else if constexpr (std::is_same_v<T, int32_t>) {
    return DType::kInt32;
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return DType::kInt64;
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::kFloat32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::kFloat64;
  } else if constexpr (std::is_same_v<T, std::string>) {
    return DType::kString;
  } else {
    static_assert(std::is_same_v<T, ResourceHandle>, "no tensor holds elements of this type");
    return DType::kResource;
  }
}

}  // namespace walnut
