// Lets fmt format dtypes and shapes: `throw InvalidArgument("got {} {}", tensor.dtype(), tensor.shape());`
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "walnut/dtype.h"
#include "walnut/shape.h"

// These formatters avoid fmt::format_to. GCC and Clang mangle its internals differently, so code from one compiler
// would not link with a libfmt built by the other.
template <>
struct fmt::formatter<walnut::DType> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(walnut::DType dtype, format_context& context) {
    const std::string_view name = walnut::Name(dtype);
    return std::copy(name.begin(), name.end(), context.out());
  }
};

template <>
struct fmt::formatter<walnut::Shape> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(const walnut::Shape& shape, format_context& context) {
    const std::string text = shape.ToString();
    return std::copy(text.begin(), text.end(), context.out());
  }
};
