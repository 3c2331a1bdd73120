// The pieces of HTTP's syntax that Beast leaves to its caller.
#pragma once

#include <ctime>
#include <string>
#include <string_view>

#include "serve/http.h"

namespace walnut::serve {

// Returns how many bytes at the start of `input` belong to empty lines.
size_t EmptyLineBytes(std::string_view input);

// If the request's target is an absolute URL, its authority replaces the Host, and the rest becomes the target
// (RFC 9112, section 3.2.2). Returns false if that URL has no host, or has a user name.
bool SplitAbsoluteUrl(Request& request);

// Writes the value of the Date header, and keeps it for the other responses of the same second.
class HttpDate {
 public:
  // The result is valid until the next call.
  std::string_view Of(std::time_t time);

 private:
  std::time_t time_ = -1;
  std::string text_;
};

}  // namespace walnut::serve
