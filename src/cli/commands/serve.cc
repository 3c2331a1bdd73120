#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "cli/command.h"
#include "core/errors.h"
#include "io/file_bytes.h"
#include "jobs/parse.h"
#include "serve/memory_budget.h"
#include "serve/service.h"

namespace walnut::cli {
namespace {

constexpr int64_t kMegabyte = 1'000'000;

// `parse` reads the flag's text, if the flag was given.
template <typename T, typename Parse>
void ReadFlag(const Invocation& invocation, std::string_view flag, T& value, const Parse& parse) {
  if (!invocation.Has(flag)) return;
  try {
    value = static_cast<T>(parse(invocation.One(flag)));
  } catch (const jobs::UsageError& expected) {
    throw jobs::UsageError(fmt::format("{} takes {}; got {}", flag, expected.what(), Quoted(invocation.One(flag))));
  }
}

std::chrono::milliseconds ParseTimeout(const std::string& text) {
  constexpr double kDay = 86'400;
  const double seconds = jobs::ParseDuration(text);
  if (seconds < 0.1 || seconds > kDay) throw jobs::UsageError("a duration from 0.1s to 1d");
  return std::chrono::milliseconds(static_cast<int64_t>(seconds * 1000));
}

std::chrono::microseconds ParseLongDuration(const std::string& text) {
  constexpr double kYear = 365 * 86'400;
  const double seconds = jobs::ParseDuration(text);
  if (seconds < 1 || seconds > kYear) throw jobs::UsageError("a duration from 1s to 365d");
  return std::chrono::microseconds(static_cast<int64_t>(seconds * 1e6));
}

constexpr int kMostVersions = 100;

void ReadRetrainingFlags(const Invocation& invocation, serve::RetrainingOptions& options) {
  for (const std::string_view flag : {"--retrain-every", "--retrain-timeout", "--retrain-nice", "--keep-versions"}) {
    if (invocation.Has(flag) && !invocation.Has("--state")) {
      throw jobs::UsageError(fmt::format("{} goes with --state FOLDER", flag));
    }
  }
  ReadFlag(invocation, "--retrain-every", options.interval, ParseLongDuration);
  ReadFlag(invocation, "--retrain-timeout", options.time_limit, ParseLongDuration);
  ReadFlag(invocation, "--retrain-nice", options.niceness,
           [](const auto& given) { return jobs::ParseInteger(given, 0, serve::ChildProcess::kMostNiceness); });
  ReadFlag(invocation, "--keep-versions", options.versions,
           [](const auto& given) { return jobs::ParseInteger(given, 1, kMostVersions); });
}

// A token is never an argument, since anyone on the machine can read those.
std::string TokenOf(const Invocation& invocation, std::string_view flag, const char* variable) {
  const char* inherited = std::getenv(variable);
  if (!invocation.Has(flag) && inherited == nullptr) return "";
  std::string token = inherited != nullptr ? inherited : "";
  if (invocation.Has(flag)) {
    const SharedArray<char> bytes = io::CopyOfFile(invocation.One(flag));
    token.assign(bytes.begin(), bytes.end());
  }
  token.erase(token.find_last_not_of(" \t\r\n") + 1);
  if (token.empty() || !std::ranges::all_of(token, [](char c) { return '!' <= c && c <= '~'; })) {
    throw InvalidArgument("{} must hold one word of ASCII, such as `openssl rand -hex 32` prints",
                          invocation.Has(flag) ? invocation.One(flag) : variable);
  }
  return token;
}

serve::ServeOptions ServeOptionsOf(const Invocation& invocation) {
  serve::ServeOptions options = {
      .model = invocation.One("MODEL"),
      .trims_journal = invocation.Has("--trim-journal"),
      .watches = invocation.Has("--watch"),
      .exact = invocation.Has("--exact"),
      .precision = invocation.options.train.precision,
      .access = {.read_token = TokenOf(invocation, "--read-token-file", "WALNUT_READ_TOKEN"),
                 .write_token = TokenOf(invocation, "--write-token-file", "WALNUT_WRITE_TOKEN"),
                 .no_auth = invocation.Has("--no-auth"),
                 .hosts = invocation.All("--allow-host"),
                 .origins = invocation.All("--allow-origin")}};
  const auto text = [](const std::string& given) {
    if (given.empty()) throw jobs::UsageError("a name");
    return given;
  };
  ReadFlag(invocation, "--state", options.state, text);
  ReadFlag(invocation, "--host", options.http.host, text);
  ReadFlag(invocation, "--port", options.http.port,
           [](const auto& given) { return jobs::ParseInteger(given, 0, 65'535); });
  ReadFlag(invocation, "--live-memory", options.live_bytes,
           [](const auto& given) { return jobs::ParseInteger(given, 1) * kMegabyte; });
  ReadFlag(invocation, "--max-connections", options.http.most_connections,
           [](const auto& given) { return jobs::ParseInteger(given, 1); });
  ReadFlag(invocation, "--idle-timeout", options.http.idle_time, ParseTimeout);
  ReadFlag(invocation, "--request-timeout", options.http.transfer_time, ParseTimeout);
  ReadFlag(invocation, "--answer-timeout", options.answer_time, ParseTimeout);
  ReadFlag(invocation, "--candidate", options.candidate, text);
  ReadFlag(invocation, "--candidate-share", options.candidate_share,
           [](const auto& given) { return jobs::ParseNumber(given, 0.01, 0.99); });
  ReadFlag(invocation, "--conversion-events", options.conversion_events, jobs::ParseEventTypes);
  if (invocation.Has("--candidate-share") && options.candidate.empty()) {
    throw jobs::UsageError("--candidate-share goes with --candidate MODEL");
  }
  ReadRetrainingFlags(invocation, options.retraining);
  if (options.trims_journal && options.state.empty()) throw jobs::UsageError("--trim-journal goes with --state FOLDER");
  return options;
}

Status RunServe(const Invocation& invocation, Console& console, const std::vector<std::string>& own_command) {
  serve::ServeOptions options = ServeOptionsOf(invocation);
  options.retraining.own_command = own_command;
  std::mutex mutex;
  options.log = [&](std::string_view line) {
    const std::lock_guard lock(mutex);
    console.Note(fmt::format("{}\n", line));
  };
  serve::FitToMemory(options, invocation.Has("--live-memory"));
  serve::Serve(options);
  return kSuccess;
}

}  // namespace

Command ServeCommand(const std::vector<std::string>& own_command) {
  using enum Takes;
  return {
      .name = "serve",
      .summary = "Answer over HTTP, and learn from events as they arrive.",
      .usages = {"MODEL [options]"},
      .details =
          "Open the printed address in a browser to try the model; /openapi.json describes the routes. SIGHUP "
          "reloads the model, and SIGTERM stops the server once the requests in flight are answered. An address "
          "other than loopback needs a token or --no-auth.",
      .examples = {"walnut serve model.walnut --state state --watch",
                   "walnut serve model.walnut --state state --retrain-every 24h"},
      .job = jobs::Job::kServe,
      .arguments =
          {kModelOperand,
           {"--host", kOne, "ADDRESS", "Where to listen (127.0.0.1)."},
           {"--port", kOne, "N", "The port (8080). With 0, the system picks one."},
           {"--state", kOne, "FOLDER", "Keep events and all other changes in a journal here."},
           {"--trim-journal", kNothing, "", "At the start, drop the journal's events that the model holds."},
           {"--retrain-every", kOne, "DURATION", "Retrain from the journal in the background, such as every 24h."},
           {"--retrain-timeout", kOne, "DURATION", "Give up on a retraining that takes longer (12h)."},
           {"--retrain-nice", kOne, "N", "Its niceness, from 0 to 19. Default: 19, the lowest priority."},
           {"--keep-versions", kOne, "N", "How many versions of the model stay in the state folder (3)."},
           {"--watch", kNothing, "", "Reload the model whenever its file changes."},
           {"--candidate", kOne, "MODEL", "Try this model on a share of the users; /v1/trial compares the two."},
           {"--candidate-share", kOne, "SHARE", "The share of the users who get the candidate (0.1)."},
           {"--conversion-events", kOne, "KIND,...",
            "The events that are conversions (buy,purchase,order,transaction)."},
           {"--exact", kNothing, "", "Scan the items in float, with no int8 copy. The lists are the same."},
           {"--live-memory", kOne, "MB", "The most memory for live events and other changes (256)."},
           {"--read-token-file", kOne, "FILE", "The token for questions, in place of $WALNUT_READ_TOKEN."},
           {"--write-token-file", kOne, "FILE", "The token for changes too, in place of $WALNUT_WRITE_TOKEN."},
           {"--no-auth", kNothing, "", "Let anyone who can reach the address read, write and erase."},
           {"--allow-host", kOne, "NAME", "Accept this name in Host and Origin, as from a proxy. May be repeated."},
           {"--allow-origin", kOne, "ORIGIN",
            "Let pages from this origin, such as https://shop.example, call the server. May be repeated."},
           {"--max-connections", kOne, "N", "The most connections at once (4096)."},
           {"--idle-timeout", kOne, "DURATION", "Close a connection that is idle for so long (60s)."},
           {"--request-timeout", kOne, "DURATION", "The time for a request to arrive, or an answer to leave (10s)."},
           {"--answer-timeout", kOne, "DURATION", "Give up on a question that takes longer to answer (30s)."}},
      .run = [own_command](const Invocation& invocation, Console& console) {
        return RunServe(invocation, console, own_command);
      }};
}

}  // namespace walnut::cli
