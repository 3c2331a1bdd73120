#include "models/tuning.h"

#include <algorithm>
#include <cmath>

namespace walnut::models {

bool ValidationScore::Beats(const ValidationScore& other, Margin margin) const {
  const double lead = mean - other.mean;
  double squares = 0;
  for (size_t i = 0; i < by_user.size(); ++i) squares += std::pow(by_user[i] - other.by_user[i] - lead, 2);
  const double error = std::sqrt(squares) / static_cast<double>(by_user.size());
  return lead > std::max(margin.errors * error, margin.share * std::abs(other.mean));
}

LogSize SizeOf(const data::Interactions& pairs, const Peers& peers) {
  return {.users = peers.Sum(static_cast<double>(pairs.user_count())),
          .items = static_cast<double>(pairs.item_count),
          .pairs = peers.Sum(static_cast<double>(pairs.size()))};
}

LogSize SizeOf(const data::EventLog& log, const Peers& peers) {
  return {.users = peers.Sum(static_cast<double>(log.users.size())),
          .items = static_cast<double>(log.items.size()),
          .pairs = peers.Sum(static_cast<double>(log.size()))};
}

}  // namespace walnut::models
