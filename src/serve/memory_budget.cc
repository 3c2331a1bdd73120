#include "serve/memory_budget.h"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <cmath>
#include <system_error>

#include "core/errors.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "core/process_limits.h"
#include "serve/memory_reserve.h"

namespace walnut::serve {
namespace {

// The rest of the room is for answering, and for a second model during a reload.
constexpr double kLiveShareOfRoom = 0.25;
constexpr double kBodiesShareOfRoom = 0.125;
constexpr double kFewestLiveBytes = 1e6;

// The loaded model is a copy of its file, and the items' int8 copy adds up to a quarter.
constexpr double kLoadedBytesPerFileByte = 1.25;

// A limit on address space counts whole stacks, which are 8 MiB by default. The server's threads need far less.
constexpr size_t kSmallStackBytes = 2 << 20;
constexpr double kStacksPerThread = 5;  // Each of --threads stands for a thread of oneTBB and for some workers.

void UseSmallStacks() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kSmallStackBytes);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

// A file that cannot be read counts as empty. Loading it gives the better message.
double ModelFileBytes(const std::filesystem::path& file) {
  std::error_code failure;
  const auto bytes = static_cast<double>(std::filesystem::file_size(file, failure));
  return failure ? 0 : bytes;
}

}  // namespace

void FitToMemory(ServeOptions& options, bool is_live_bound_given) {
  double room =
      MemoryLeft() - kLoadedBytesPerFileByte * (ModelFileBytes(options.model) + ModelFileBytes(options.candidate));
  if (std::isfinite(AddressSpaceLimit())) {
    UseSmallStacks();
    room -= MemoryReserve::kBytes + kStacksPerThread * kSmallStackBytes * ThreadCount();
  }
  const auto say = [&](std::string_view consequence) {
    options.log(fmt::format("this process may use {} of memory, so {}", FormatBytes(MemoryLimit()), consequence));
  };

  const auto live_bytes = static_cast<double>(options.live_bytes);
  const double live_share = std::max(kLiveShareOfRoom * room, kFewestLiveBytes);
  if (is_live_bound_given && live_bytes > room) {
    say("--live-memory does not fit beside the model");
  } else if (!is_live_bound_given && live_bytes > live_share) {
    options.live_bytes = static_cast<int64_t>(live_share);
    say(fmt::format("the live state is limited to {}", FormatBytes(live_share)));
  }

  const double bodies_share = std::max<double>(kBodiesShareOfRoom * room, HttpOptions::kMostBodyBytes);
  if (static_cast<double>(options.http.most_bytes_of_all_bodies) > bodies_share) {
    options.http.most_bytes_of_all_bodies = static_cast<size_t>(bodies_share);
    say(fmt::format("large request bodies are limited to {} in all", FormatBytes(bodies_share)));
  }
}

void RequireRoomToLoad(const std::filesystem::path& model) {
  const double bytes = ModelFileBytes(model);
  if (const double left = MemoryLeft(); bytes > left) {
    throw ResourceExhausted("{} needs {} of memory, and this process has {} left", model.string(), FormatBytes(bytes),
                            FormatBytes(left));
  }
}

}  // namespace walnut::serve
