// How Walnut runs: its threads, its progress reports and its SIMD target.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

namespace walnut {

// Such as "0.1.0".
std::string_view Version();

struct Progress {
  std::string_view stage;  // Such as "reading" or "training". Valid during the callback only.
  int64_t done = 0;
  int64_t total = 0;  // Zero if unknown.
};

struct RunOptions {
  // Zero means one for each core that the process may use. Results never depend on it.
  int threads = 0;

  // Called now and then during long work, on the thread that made the RunScope. Returning false stops the work with
  // ErrorCode::kCancelled.
  std::function<bool(const Progress&)> progress;
};

// While it lives, its options apply to every call that this thread makes into Walnut. Scopes nest.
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

// The instruction sets that both this CPU and this build have, best first: some of "avx512vnni", "avx512", "avx2",
// "sse4", "neon" and "scalar".
std::vector<std::string_view> SimdTargets();

// The one in use: the best, unless the environment variable WALNUT_ISA or SetSimdTarget names another.
std::string_view SimdTarget();

// Switches the whole process to one of SimdTargets(). No other call into Walnut may be running.
void SetSimdTarget(std::string_view target);

}  // namespace walnut
