// Lets dtypes and shapes stand in a format: `throw InvalidArgument("got {} {}", tensor.dtype(), tensor.shape());`
#pragma once

#include <fmt/core.h>

#include "walnut/dtype.h"
#include "walnut/shape.h"

template <>
struct fmt::formatter<walnut::DType> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(walnut::DType dtype, format_context& context) {
    return fmt::format_to(context.out(), "{}", walnut::Name(dtype));
  }
};

template <>
struct fmt::formatter<walnut::Shape> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(const walnut::Shape& shape, format_context& context) {
    return fmt::format_to(context.out(), "{}", shape.ToString());
  }
};
