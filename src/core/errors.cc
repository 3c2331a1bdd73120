#include "core/errors.h"

#include <fmt/format.h>

#include <array>

namespace walnut {

std::string_view Name(ErrorCode code) {
  static constexpr std::array<std::string_view, 10> kNames = {
      "InvalidArgument", "FailedPrecondition", "NotFound", "OutOfRange", "Aborted", "Unimplemented", "Io",
      "DataLoss",        "ResourceExhausted",  "Cancelled"};
  return kNames.at(static_cast<size_t>(code));
}

std::string Quoted(std::string_view text) {
  constexpr size_t kShownBytes = 80;
  return fmt::format("{:?}{}", text.substr(0, kShownBytes), text.size() > kShownBytes ? "..." : "");
}

}  // namespace walnut
