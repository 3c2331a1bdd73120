#include "serve/cors.h"

#include <algorithm>

#include "core/errors.h"
#include "data/read/text/text.h"
#include "jobs/options.h"

namespace walnut::serve {
namespace {

bool IsSpelledWith(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return data::IsLetter(c) || data::IsDigit(c) || punctuation.find(c) != std::string_view::npos;
  });
}

bool IsHostAndPort(std::string_view authority) {
  if (const size_t colon = authority.rfind(':'); colon != std::string_view::npos && !authority.ends_with(']')) {
    const std::string_view port = authority.substr(colon + 1);
    if (port.empty() || !std::ranges::all_of(port, data::IsDigit)) return false;
    authority = authority.substr(0, colon);
  }
  if (!data::TakePrefix(authority, "[")) return IsSpelledWith(authority, "-._");
  return data::TakeSuffix(authority, "]") && IsSpelledWith(authority, ":.");
}

// A browser writes an origin in lower case, without a final slash or the scheme's default port.
std::string AsBrowsersWrite(const std::string& given) {
  if (given == Cors::kEveryOrigin) return given;
  std::string lower = given;
  std::ranges::transform(lower, lower.begin(), data::ToLower);
  std::string_view origin = lower;
  data::TakeSuffix(origin, "/");
  const size_t end = origin.find("://");
  const std::string_view scheme = origin.substr(0, end);
  if (end == std::string_view::npos || !IsSpelledWith(scheme, "+-.") || !IsHostAndPort(origin.substr(end + 3))) {
    throw jobs::UsageError(fmt::format(
        "--allow-origin takes a scheme, a host and perhaps a port, such as https://shop.example, or *; got {}",
        Quoted(given)));
  }
  if (scheme == "http") data::TakeSuffix(origin, ":80");
  if (scheme == "https") data::TakeSuffix(origin, ":443");
  return std::string(origin);
}

}  // namespace

Cors::Cors(const std::vector<std::string>& origins) : origins_(origins.size()) {
  std::ranges::transform(origins, origins_.begin(), AsBrowsersWrite);
}

std::string_view Cors::AllowedOrigin(const Request& request) const {
  if (!request.origin) return {};
  for (const std::string& origin : origins_) {
    if (origin == kEveryOrigin || origin == *request.origin) return origin;
  }
  return {};
}

bool Cors::IsPreflight(const Request& request) const {
  return request.has_requested_method && request.method == "OPTIONS" && !AllowedOrigin(request).empty();
}

// The server ignores headers that it does not know, so a page may send any. The wildcard does not cover Authorization.
Response Cors::Preflight(std::string_view methods) {
  return {.status = 204,
          .headers = fmt::format("Access-Control-Allow-Methods: {}\r\n"
                                 "Access-Control-Allow-Headers: Authorization, Content-Type, *\r\n"
                                 "Access-Control-Max-Age: 7200\r\n",
                                 methods)};
}

void Cors::AddHeaders(std::string_view allowed_origin, Response& response) const {
  if (origins_.empty()) return;
  response.headers += "Vary: Origin\r\n";  // A request without an Origin needs it too, or a cache could mix the two up.
  if (allowed_origin.empty()) return;
  response.headers += fmt::format(
      "Access-Control-Allow-Origin: {}\r\nAccess-Control-Expose-Headers: Allow, Retry-After, Walnut-Answer-Id, "
      "WWW-Authenticate\r\n",
      allowed_origin);
}

}  // namespace walnut::serve
