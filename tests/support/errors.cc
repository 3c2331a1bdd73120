#include "support/errors.h"

namespace walnut::test {

testing::AssertionResult Fails(const std::function<void()>& call, ErrorCode code,
                               std::initializer_list<std::string_view> phrases) {
  try {
    call();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.code() != code) {
      return testing::AssertionFailure() << "expected " << Name(code) << ", got " << Name(error.code()) << ": "
                                         << message;
    }
    for (const std::string_view phrase : phrases) {
      if (message.find(phrase) == std::string_view::npos) {
        return testing::AssertionFailure() << "'" << phrase << "' is not in: " << message;
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "expected " << Name(code) << ", but nothing was thrown";
}

}  // namespace walnut::test
