#include "core/run_scope.h"

#include <utility>

#include "core/errors.h"

namespace walnut {
namespace {

constexpr int kMaxThreads = 1024;

thread_local const RunOptions* current_options = nullptr;

}  // namespace

RunScope::RunScope(RunOptions options) : options_(std::move(options)), outer_(current_options) {
  if (options_.threads < 0 || options_.threads > kMaxThreads) {
    throw InvalidArgument("threads must be from 1 to {}, or 0 for one on each core; got {}", kMaxThreads,
                          options_.threads);
  }
  current_options = &options_;
}

RunScope::~RunScope() { current_options = outer_; }

const RunOptions* CurrentRunOptions() { return current_options; }

}  // namespace walnut
