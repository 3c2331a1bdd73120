// Recognises URLs among paths, and finds the passwords in them so that no message or file ever shows one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace walnut::data {

// Returns the `postgresql` of `postgresql://host/shop`, or an empty string if the text is not a URL.
std::string_view UrlScheme(std::string_view text);

// Whether the text is the URL of a database of any make, or a connection string such as `host=db password=1234`.
bool IsDatabaseAddress(std::string_view text);

// Cuts an address into pieces, of which every second one is a password. Any other text is one piece. People seldom
// percent-encode a password, so it may hold `@`, `/`, `?` and `#`.
std::vector<std::string> SplitAtPasswords(std::string_view text);

// Returns the text with `***` in place of each password.
std::string HidePasswords(std::string_view text);

}  // namespace walnut::data
