// Decides whether a request is allowed, from its Host, its Origin and its token.
#pragma once

#include <optional>

#include "serve/cors.h"
#include "serve/http.h"
#include "serve/options.h"

namespace walnut::serve {

enum class Permission { kNone, kRead, kWrite };

class Access {
 public:
  // Throws UsageError for options that would leave a public address open by accident.
  Access(AccessOptions options, bool is_on_loopback);

  bool has_tokens() const { return !options_.read_token.empty() || !options_.write_token.empty(); }
  const Cors& cors() const { return cors_; }

  // Each returns an error response, or nothing if the request may proceed. CheckSite stops pages of other sites from
  // reaching the server through a visitor's browser.
  std::optional<Response> CheckSite(const Request& request) const;
  std::optional<Response> CheckToken(const Request& request, Permission needed) const;

 private:
  bool IsListed(std::string_view authority) const;

  AccessOptions options_;
  bool is_on_loopback_;
  Cors cors_;
};

}  // namespace walnut::serve
