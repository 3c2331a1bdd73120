#pragma once

#include <chrono>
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

// Logs one line. Any thread may call it.
using Logger = std::function<void(std::string_view)>;

struct AccessOptions {
  std::string read_token;  // Empty if there is no such token.
  std::string write_token;
  bool no_auth = false;              // Allows any address to be served without tokens.
  std::vector<std::string> hosts;    // Extra names to accept in Host and Origin, such as a proxy's.
  std::vector<std::string> origins;  // The other sites whose pages may call the server, or "*" for all.
};

struct RetrainingOptions {
  std::optional<std::chrono::microseconds> interval;  // Without it, only a request starts a retraining.
  std::chrono::microseconds time_limit = std::chrono::hours(12);
  int niceness = 19;
  int64_t versions = 3;                  // How many to keep.
  std::vector<std::string> own_command;  // The words that run `walnut` in a new process.
};

struct ServeOptions {
  std::filesystem::path model;
  std::filesystem::path state;  // The journal's folder. If empty, changes end with the process.
  bool trims_journal = false;
  bool watches = false;
  bool exact = false;
  std::optional<Precision> precision;  // Overrides the stored precision of a sequence model.
  int64_t live_bytes = 256'000'000;
  HttpOptions http;
  AccessOptions access;
  Logger log = [](std::string_view) {};
  std::chrono::milliseconds answer_time{30'000};  // For a question to wait in a queue and be computed.

  std::filesystem::path candidate;  // The second model of a trial, or empty.
  double candidate_share = 0.1;
  std::vector<std::string> conversion_events = {"buy", "purchase", "order", "transaction"};

  RetrainingOptions retraining;
};

}  // namespace walnut::serve
