// Chooses the users on whom the gate compares the two models, and holds out their latest events.
//
// The new events are not simply cut by time. Whatever came after the cut would then reach the final model without
// having been in the one that was judged.
#pragma once

#include <cstdint>
#include <vector>

#include "eval/gate/news.h"

namespace walnut::eval::gate {

inline constexpr int64_t kFewestJudges = 30;

// Users and items are rows of the News.
struct Judge {
  int32_t user = 0;
  std::vector<models::NewEvent> wanted;  // The first held-out event of each item that is new to the user.
  bool has_news = false;                 // Whether some of the user's new events are not held out.
};

struct Panel {
  std::vector<Judge> judges;
  std::vector<int64_t> held_out;  // Positions in the log.
  bool has_newcomers = false;
};

// Takes established users, those with pairs in the model, because new accounts cost an attacker nothing. It adds
// newcomers only if there would be fewer than kFewestJudges without them.
Panel ChoosePanel(const models::ModelData& model, const News& news, uint64_t seed);

}  // namespace walnut::eval::gate
