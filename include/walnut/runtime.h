// How Walnut runs: its threads, its progress reports and its SIMD target.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

namespace walnut {

// Returns the library's version, such as "0.1.0".
std::string_view Version();

struct Progress {
  std::string_view stage;  // A name such as "reading" or "training". It is valid only during the callback.
  int64_t done = 0;
  int64_t total = 0;  // Zero if the amount of work is unknown.
};

struct RunOptions {
  // The number of threads. Zero means one for each core that the process may use. Results never depend on it.
  int threads = 0;

  // Walnut calls this periodically during long work, on the thread that made the RunScope. If it returns false, the
  // work stops with ErrorCode::kCancelled.
  std::function<bool(const Progress&)> progress;
};

// While a RunScope lives, its options apply to every call that this thread makes into Walnut. Scopes nest.
//
//   const walnut::RunScope scope({.threads = 4});
//   const walnut::Model model = walnut::Train(log);
class RunScope {
 public:
  explicit RunScope(RunOptions options);
  ~RunScope();
  RunScope(const RunScope&) = delete;
  RunScope& operator=(const RunScope&) = delete;

 private:
  RunOptions options_;
  const RunOptions* outer_;
};

// Returns the instruction sets that both this CPU and this build support, best first. The names are among "avx512vnni",
// "avx512", "avx2", "sse4", "neon" and "scalar".
std::vector<std::string_view> SimdTargets();

// Returns the instruction set in use. That is the best one, unless the environment variable WALNUT_ISA or SetSimdTarget
// has chosen another.
std::string_view SimdTarget();

// Switches the whole process to one of SimdTargets(). No other call into Walnut may be running.
void SetSimdTarget(std::string_view target);

}  // namespace walnut
