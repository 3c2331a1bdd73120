#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "serve/http.h"
#include "walnut/settings.h"

namespace walnut::serve {

// Takes one line, on any thread.
using Logger = std::function<void(std::string_view)>;

struct AccessOptions {
  std::string read_token;  // Empty for none.
  std::string write_token;
  bool no_auth = false;            // Whether to do without tokens on any address.
  std::vector<std::string> hosts;  // The names under which a proxy offers the server.
};

struct ServeOptions {
  std::filesystem::path model;
  std::filesystem::path state;  // A folder. If empty, changes last only as long as the process.
  bool trims_journal = false;
  bool watches = false;
  bool exact = false;
  std::optional<Precision> precision;  // Of a sequence model, in place of its own.
  int64_t live_bytes = 256'000'000;
  HttpOptions http;
  AccessOptions access;
  Logger log = [](std::string_view) {};
};

}  // namespace walnut::serve
