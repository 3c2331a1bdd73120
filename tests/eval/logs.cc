#include "eval/logs.h"

#include <sstream>
#include <string>
#include <vector>

#include "core/random.h"
#include "models/fit.h"

namespace walnut::test {

Log Pairs(std::string_view words) {
  std::vector<Event> events;
  std::istringstream in((std::string(words)));
  for (std::string word; in >> word;) {
    const size_t colon = word.find(':');
    const size_t mark = word.find_first_of("@=");
    Event& event = events.emplace_back(Event{word.substr(0, colon), word.substr(colon + 1, mark - colon - 1)});
    if (mark == std::string::npos) continue;
    if (word[mark] == '@') event.time = std::stoi(word.substr(mark + 1)) * data::kMicrosPerDay;
    if (word[mark] == '=') event.value = std::stof(word.substr(mark + 1));
  }
  return Log::FromEvents(events);
}

Log Listeners(int tastes, uint64_t seed) {
  constexpr int kItems = 200;
  Random random(seed);
  std::vector<Event> events;
  for (int event = 0; event < 300 * 12; ++event) {
    const int user = event / 12;
    const int64_t item = random.Below(kItems / tastes) * tastes + user % tastes;
    events.push_back({.user = "person-" + std::to_string(user),
                      .item = "song-" + std::to_string(item),
                      .time = random.Below(100 * data::kMicrosPerDay)});
  }
  return Log::FromEvents(events);
}

Model Popular(const Log& log) { return models::Fit(log, {.model = ModelKind::kPopular}); }

Model Wals(const Log& log, Feedback feedback) {
  return models::Fit(log, {.feedback = feedback, .factors = 8, .regularization = 0.03});
}

}  // namespace walnut::test
