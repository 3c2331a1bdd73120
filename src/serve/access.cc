#include "serve/access.h"

#include <arpa/inet.h>

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "data/read/text/text.h"
#include "jobs/options.h"
#include "serve/json.h"

namespace walnut::serve {
namespace {

using data::SameIgnoringCase;

std::string_view WithoutPort(std::string_view authority) {
  const size_t colon = authority.find_last_not_of("0123456789");
  return colon != std::string_view::npos && authority[colon] == ':' ? authority.substr(0, colon) : authority;
}

bool IsLoopbackName(std::string_view host) {
  in_addr address = {};
  if (inet_pton(AF_INET, std::string(host).c_str(), &address) == 1) return ntohl(address.s_addr) >> 24 == 127;
  return host == "[::1]" || SameIgnoringCase(host, "localhost");
}

// Probes and scrapers call each instance by its address. The check of Host guards against a name that another site
// has pointed at this server, and an address cannot be pointed elsewhere.
bool IsMonitorCallingByAddress(const Request& request) {
  if (request.path() != "/healthz" && request.path() != "/metrics") return false;
  std::string_view host = WithoutPort(request.host);
  const bool is_v6 = data::TakePrefix(host, "[");
  if (is_v6 && !data::TakeSuffix(host, "]")) return false;
  in6_addr address = {};
  return inet_pton(is_v6 ? AF_INET6 : AF_INET, std::string(host).c_str(), &address) == 1;
}

// Its time depends on the length of `given` alone.
bool IsToken(std::string_view given, std::string_view token) {
  if (token.empty()) return false;
  volatile size_t difference = given.size() ^ token.size();
  for (size_t i = 0; i < given.size(); ++i) {
    difference = difference | static_cast<unsigned char>(given[i] ^ token[i % token.size()]);
  }
  return difference == 0;
}

}  // namespace

Access::Access(AccessOptions options, bool is_on_loopback)
    : options_(std::move(options)), is_on_loopback_(is_on_loopback), cors_(options_.origins) {
  if (has_tokens() && options_.no_auth) throw jobs::UsageError("--no-auth contradicts the token that is given");
  if (has_tokens() && options_.read_token == options_.write_token) {
    throw jobs::UsageError("the read token is the write token, so every reader could write; make two");
  }
  if (!is_on_loopback && !has_tokens() && !options_.no_auth) {
    throw jobs::UsageError(
        "other machines could reach this address. Give --read-token-file and --write-token-file, or "
        "WALNUT_READ_TOKEN and WALNUT_WRITE_TOKEN; or --no-auth to let anyone read, write and erase");
  }
  if (std::ranges::count(options_.origins, Cors::kEveryOrigin) > 0 && !has_tokens() && !options_.no_auth) {
    throw jobs::UsageError(
        "with --allow-origin *, any web page could read, write and erase. Name the origins, or give tokens, or "
        "--no-auth");
  }
}

bool Access::IsListed(std::string_view authority) const {
  return std::ranges::any_of(options_.hosts, [&](const std::string& host) {
    return SameIgnoringCase(host, authority) || SameIgnoringCase(host, WithoutPort(authority));
  });
}

std::optional<Response> Access::CheckSite(const Request& request) const {
  // A browser always sends a Host, and some health checks never do.
  const bool checks_host = !request.host.empty() && (is_on_loopback_ || !options_.hosts.empty());
  if (checks_host && !IsLoopbackName(WithoutPort(request.host)) && !IsListed(request.host) &&
      !IsMonitorCallingByAddress(request)) {
    return ErrorResponse(403,
                         fmt::format("the Host {} is not this server's; --allow-host adds one", Quoted(request.host)));
  }
  if (!request.origin || !cors_.AllowedOrigin(request).empty()) return std::nullopt;
  std::string_view site = *request.origin;
  const bool is_web = data::TakePrefix(site, "http://") || data::TakePrefix(site, "https://");
  if (is_web && !site.empty() && (SameIgnoringCase(site, request.host) || IsListed(site))) return std::nullopt;
  return ErrorResponse(
      403, fmt::format("pages from {} may not call this server; --allow-origin adds one", Quoted(*request.origin)));
}

std::optional<Response> Access::CheckToken(const Request& request, Permission needed) const {
  if (needed == Permission::kNone || !has_tokens()) return std::nullopt;
  constexpr std::string_view kScheme = "Bearer ";
  const std::string_view header = request.authorization;
  const bool is_bearer = SameIgnoringCase(header.substr(0, kScheme.size()), kScheme);
  const std::string_view given = is_bearer ? data::Trim(header.substr(kScheme.size())) : "";
  const bool may_read = IsToken(given, options_.read_token);
  const bool may_write = IsToken(given, options_.write_token);
  if (may_write || (may_read && needed == Permission::kRead)) return std::nullopt;
  if (may_read) return ErrorResponse(403, "this needs the write token");
  return ErrorResponse(401, "this needs a valid token, as `Authorization: Bearer TOKEN`");
}

}  // namespace walnut::serve
