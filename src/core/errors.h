// Builds errors with formatted messages: `throw InvalidArgument("expected {} rows, got {}", want, got);`
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "walnut/error.h"

namespace walnut {

class ErrorMaker {
 public:
  constexpr explicit ErrorMaker(ErrorCode code) : code_(code) {}

  template <typename... Args>
  [[nodiscard]] Error operator()(fmt::format_string<Args...> format, Args&&... args) const {
    return Error(code_, fmt::vformat(format, fmt::make_format_args(args...)));
  }

 private:
  ErrorCode code_;
};

inline constexpr ErrorMaker InvalidArgument(ErrorCode::kInvalidArgument);
inline constexpr ErrorMaker FailedPrecondition(ErrorCode::kFailedPrecondition);
inline constexpr ErrorMaker NotFound(ErrorCode::kNotFound);
inline constexpr ErrorMaker OutOfRange(ErrorCode::kOutOfRange);
inline constexpr ErrorMaker Aborted(ErrorCode::kAborted);
inline constexpr ErrorMaker Unimplemented(ErrorCode::kUnimplemented);
inline constexpr ErrorMaker IoError(ErrorCode::kIo);
inline constexpr ErrorMaker DataLoss(ErrorCode::kDataLoss);
inline constexpr ErrorMaker ResourceExhausted(ErrorCode::kResourceExhausted);
inline constexpr ErrorMaker Cancelled(ErrorCode::kCancelled);

// Returns a user's text in a form that is safe in a message: quoted, shortened if it is long, and with control
// characters and invalid UTF-8 escaped.
std::string Quoted(std::string_view text);

}  // namespace walnut
