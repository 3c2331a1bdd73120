// uriparser is not used here, because a password must be found above all in a URL that is malformed.
#include "data/read/text/addresses.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace walnut::data {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kPasswordKey = "password=";

bool IsConnectionString(std::string_view text) {
  return (text.starts_with("host=") || text.starts_with("dbname=") || text.starts_with("user=")) &&
         text.find(" password=") != kNowhere;
}

// Returns the position of the first `mark` that introduces a parameter, as `?` does in `?sslmode=`, or else the size.
size_t FindParameter(std::string_view text, char mark) {
  for (size_t place = text.find(mark); place != kNowhere; place = text.find(mark, place + 1)) {
    const size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", place + 1);
    if (end != kNowhere && end > place + 2 && text[end] == '=') return place;
  }
  return text.size();
}

// Returns the position of the `@` that ends `user:password`, in the text after a URL's slashes.
size_t FindEndOfLogin(std::string_view text) {
  const std::string_view before_parameters = text.substr(0, FindParameter(text, '?'));
  if (const size_t end = before_parameters.rfind('@'); end != kNowhere) return end;
  // A later `@` belongs to a parameter if the colon starts a port. Otherwise the password holds the `?`.
  const size_t colon = before_parameters.find(':');
  const size_t after_port = before_parameters.find_first_not_of("0123456789", colon + 1);
  const bool has_port = after_port != kNowhere && after_port > colon + 1 && text[after_port] == '/';
  return colon == kNowhere || has_port ? kNowhere : text.rfind('@');
}

}  // namespace

std::string_view UrlScheme(std::string_view text) {
  const auto may_be_in_scheme = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '+' || c == ':' || c == '_';
  };
  const std::string_view scheme = text.substr(0, text.find(":/"));
  if (scheme.size() == text.size() || !std::ranges::all_of(scheme, may_be_in_scheme)) return {};
  // Python's pathlib turns two slashes into one.
  return text.substr(scheme.size()).starts_with("://") || scheme.starts_with("postgres") ? scheme : "";
}

bool IsDatabaseAddress(std::string_view text) {
  constexpr auto kMakes = std::to_array<std::string_view>(
      {"postgres", "sql", "jdbc", "db", "oracle", "redshift", "snowflake", "clickhouse"});
  const std::string_view scheme = UrlScheme(text);
  return std::ranges::any_of(kMakes, [&](std::string_view make) { return scheme.find(make) != kNowhere; }) ||
         IsConnectionString(text);
}

std::vector<std::string> SplitAtPasswords(std::string_view text) {
  std::vector<std::string> pieces;
  const auto cut = [&](size_t begin, size_t size) {
    pieces.emplace_back(text.substr(0, begin));
    pieces.emplace_back(text.substr(begin, size));
    text.remove_prefix(begin + size);
  };
  if (const std::string_view scheme = UrlScheme(text); !scheme.empty()) {
    const std::string_view rest = text.substr(scheme.size() + 1);
    const size_t colon = rest.find(':');
    const size_t end = FindEndOfLogin(rest);
    if (end != kNowhere && colon < end) cut(scheme.size() + colon + 2, end - colon - 1);
    for (size_t key = text.find(kPasswordKey); key != kNowhere; key = text.find(kPasswordKey)) {
      const size_t begin = key + kPasswordKey.size();
      cut(begin, FindParameter(text.substr(begin), '&'));
    }
  } else if (IsConnectionString(text)) {
    const size_t begin = text.find(kPasswordKey) + kPasswordKey.size();
    cut(begin, text.size() - begin);
  }
  pieces.emplace_back(text);
  return pieces;
}

std::string HidePasswords(std::string_view text) {
  std::string hidden;
  bool is_password = false;
  for (const std::string& piece : SplitAtPasswords(text)) {
    hidden += is_password ? "***" : piece;
    is_password = !is_password;
  }
  return hidden;
}

}  // namespace walnut::data
