// Writes JSON responses directly as text. A list of 10 items takes 2.8 us of CPU time, against 18 us with nlohmann.
// simdjson 3.0 has no public writer, and its internal one prints a float with all the digits of a double.
#pragma once

#include <fmt/format.h>

#include <cmath>
#include <concepts>
#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include "jobs/cells.h"
#include "serve/http.h"
#include "walnut/error.h"

namespace walnut::serve {

// Writes one object: JsonWriter().Set("n", 3).Array("ids").Add("a").End().Finish()
class JsonWriter {
 public:
  // Starts a member of the current object or, without a key, an element of the current array.
  JsonWriter& Object(std::string_view key = {}) { return Open(key, '{', '}'); }
  JsonWriter& Array(std::string_view key = {}) { return Open(key, '[', ']'); }

  JsonWriter& End() {
    text_ += closers_.back();
    closers_.pop_back();
    return *this;
  }

  // Inserts `json` unchanged, so it must be valid JSON.
  JsonWriter& Raw(std::string_view key, std::string_view json) {
    Start(key);
    text_ += json;
    return *this;
  }

  JsonWriter& Set(std::string_view key, std::string_view text) {
    Start(key);
    jobs::AppendJsonString(text, text_);
    return *this;
  }

  // Like Set, for a key that comes from a user.
  JsonWriter& SetUnderUsersKey(std::string_view key, std::string_view text) {
    Set({}, key).text_ += ':';
    jobs::AppendJsonString(text, text_);
    return *this;
  }

  // A number that is not finite becomes null.
  template <typename T>
    requires std::integral<T> || std::floating_point<T>
  JsonWriter& Set(std::string_view key, T value) {
    if (!std::isfinite(static_cast<double>(value))) return Raw(key, "null");
    Start(key);
    text_ += fmt::format("{}", value);
    return *this;
  }

  JsonWriter& Add(std::string_view text) { return Set({}, text); }

  JsonWriter& Texts(std::string_view key, const auto& texts) {
    Array(key);
    for (const auto& text : texts) Add(text);
    return End();
  }

  // Adds a header to the response. Neither text may come from a client.
  void AddHeader(std::string_view name, std::string_view value) {
    headers_.append(name).append(": ").append(value).append("\r\n");
  }

  // Closes every open object and array, and returns the response.
  Response Finish(int status = 200) {
    while (!closers_.empty()) End();
    text_ += '\n';
    return {.status = status, .body = std::move(text_), .headers = std::move(headers_)};
  }

 private:
  void Start(std::string_view key) {
    if (text_.back() != '{' && text_.back() != '[') text_ += ',';
    if (!key.empty()) text_.append("\"").append(key).append("\":");  // Keys come from the code, so need no escaping.
  }

  JsonWriter& Open(std::string_view key, char opener, char closer) {
    Start(key);
    text_ += opener;
    closers_ += closer;
    return *this;
  }

  std::string text_ = "{";
  std::string closers_ = "}";
  std::string headers_;
};

inline Response ErrorResponse(int status, std::string_view message) {
  Response response = JsonWriter().Object("error").Set("status", status).Set("message", message).Finish(status);
  if (status == 401) response.headers = "WWW-Authenticate: Bearer\r\n";
  if (status == 503) response.headers = "Retry-After: 1\r\n";
  return response;
}

inline Response ErrorResponse(const std::exception& failure) {
  if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr) return ErrorResponse(503, "out of memory");
  const auto* error = dynamic_cast<const Error*>(&failure);
  switch (error != nullptr ? error->code() : ErrorCode::kAborted) {
    case ErrorCode::kInvalidArgument:
      return ErrorResponse(400, failure.what());
    case ErrorCode::kNotFound:
      return ErrorResponse(404, failure.what());
    case ErrorCode::kFailedPrecondition:
    case ErrorCode::kUnimplemented:
      return ErrorResponse(409, failure.what());
    case ErrorCode::kIo:
    case ErrorCode::kResourceExhausted:
      return ErrorResponse(503, failure.what());
    default:
      return ErrorResponse(500, failure.what());
  }
}

}  // namespace walnut::serve
