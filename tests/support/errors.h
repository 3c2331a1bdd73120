#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string_view>

#include "walnut/error.h"

namespace walnut::test {

inline constexpr ErrorCode kInvalid = ErrorCode::kInvalidArgument;

// Whether `call` throws an Error with this code, and with each of `phrases` in its message:
//
//   EXPECT_TRUE(Fails([] { Model::Load("absent"); }, ErrorCode::kNotFound, {"absent"}));
testing::AssertionResult Fails(const std::function<void()>& call, ErrorCode code,
                               std::initializer_list<std::string_view> phrases = {});

}  // namespace walnut::test
