// The items of a synthetic log, and how a listener picks among them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/random.h"

namespace walnut::data {

// A genre, which an item's name shows, and a scene within it, which only the events do.
struct Taste {
  int64_t genre = 0;
  int64_t scene = 0;
};

// Strongest first.
using Tastes = std::array<Taste, 3>;

// Items are dealt to the genres in order of popularity, and a genre's items to its scenes in the same way, so the
// catalogue is arithmetic and holds no table.
class SampleCatalogue {
 public:
  explicit SampleCatalogue(int64_t items);

  int64_t size() const { return items_; }
  std::string_view Genre(int64_t item) const;
  int64_t RankInGenre(int64_t item) const { return item / genres_ + 1; }

  Tastes DrawTastes(Random& random) const;
  int64_t DrawItem(const Tastes& tastes, Random& random) const;

 private:
  // One of the items first, first + step, first + 2 * step, ..., the earlier the likelier.
  int64_t DrawAmong(int64_t first, int64_t step, Random& random) const;

  int64_t items_;
  int64_t genres_;
  int64_t scenes_;  // In each genre.
};

}  // namespace walnut::data
