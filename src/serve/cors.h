// Cross-origin resource sharing, as the Fetch standard defines it: which other sites' pages may call the server, and
// the headers that tell a browser so.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "serve/http.h"

namespace walnut::serve {

class Cors {
 public:
  static constexpr std::string_view kEveryOrigin = "*";

  // Throws UsageError if one of `origins` is neither an origin nor kEveryOrigin.
  explicit Cors(const std::vector<std::string>& origins);

  // Returns the value of Access-Control-Allow-Origin, or nothing if the request has no allowed Origin. The text is this
  // object's and never the client's.
  std::string_view AllowedOrigin(const Request& request) const;

  // Whether a browser is asking, for an allowed origin, what it may send. Such a request never has a token.
  bool IsPreflight(const Request& request) const;

  // Returns the answer to a preflight for a path that takes `methods`.
  static Response Preflight(std::string_view methods);

  // Adds the headers that every response needs, errors included. `allowed_origin` comes from AllowedOrigin.
  void AddHeaders(std::string_view allowed_origin, Response& response) const;

 private:
  std::vector<std::string> origins_;  // As a browser writes them.
};

}  // namespace walnut::serve
