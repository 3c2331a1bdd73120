// The exception that Walnut throws, and its codes.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace walnut {

enum class ErrorCode {
  kInvalidArgument,     // The call or its data breaks a rule, whatever the state.
  kFailedPrecondition,  // The call is well formed, but the object is in the wrong state for it.
  kNotFound,
  kOutOfRange,
  kAborted,
  kUnimplemented,
  kIo,                 // The system refused a read or a write.
  kDataLoss,           // A stored file is cut short or altered.
  kResourceExhausted,  // The work would not fit in memory, or exceeds a stated limit.
  kCancelled,          // The progress callback asked to stop.
};

// Returns the code's name without its `k`, such as "InvalidArgument".
std::string_view Name(ErrorCode code);

// Every failure in Walnut throws an Error. A call that throws has changed nothing.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace walnut
