// Leaves out stray events: those few whose value or time lies so far beyond all others that it would ruin a model.
// docs/logs.md gives the rules. Whether an event is stray depends on the settings, so this runs after the reading.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/peers.h"
#include "walnut/log.h"
#include "walnut/settings.h"

namespace walnut::data {

// What a model holds already. An update's log may have a single event, so it is judged together with these.
struct EarlierEvents {
  int64_t count = 0;
  std::span<const float> strengths;
  std::optional<int64_t> latest_time;
};

// Returns the log itself if it has no stray event. Otherwise returns a copy without them, which keeps all the ids, and
// adds a warning that names their rows. Every peer gets the same warnings.
Log WithoutStrays(Log log, const Settings& settings, std::vector<std::string>& warnings,
                  const EarlierEvents& earlier = {}, const Peers& peers = kAlone);

}  // namespace walnut::data
