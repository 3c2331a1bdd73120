// What the reader's tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "support/errors.h"
#include "support/files.h"
#include "walnut/log.h"

namespace walnut::test {

// Each event as "user|item|value|seconds", without the parts that the log lacks.
std::vector<std::string> Lines(const Log& log);

// Reads the bytes as a file called log.csv.
Log LogOf(std::string_view bytes, const ReadOptions& options = {});

testing::AssertionResult Refused(std::string_view bytes, std::initializer_list<std::string_view> phrases,
                                 ErrorCode code = ErrorCode::kInvalidArgument, const ReadOptions& options = {});

std::string Gzip(std::string_view bytes);
std::string Zstd(std::string_view bytes);
std::string Replaced(std::string text, std::string_view from, std::string_view to);
std::string Repeated(std::string_view text, size_t times);

}  // namespace walnut::test
