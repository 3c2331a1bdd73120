// The items of a synthetic log, and how a listener picks among them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/random.h"

namespace walnut::data {

// Something that a listener likes: a genre, and a scene within it. An item's name shows its genre, but its scene can
// only be learned from the events or from its title.
struct Taste {
  int64_t genre = 0;
  int64_t scene = 0;
};

// A listener's tastes, the strongest first.
using Tastes = std::array<Taste, 3>;

// Items are dealt out to the genres in turn, in order of popularity, and a genre's items to its scenes in the same way.
// An item's genre and scene therefore follow from its number, and no table is stored.
class SampleCatalogue {
 public:
  explicit SampleCatalogue(int64_t items);

  int64_t size() const { return items_; }
  std::string_view Genre(int64_t item) const;
  int64_t RankInGenre(int64_t item) const { return item / genres_ + 1; }

  // These serve items past the last too. The first two words of a title show the item's scene, as far as there are
  // words.
  std::string Title(int64_t item, Random& random) const;
  double Price(int64_t item, Random& random) const;

  Tastes DrawTastes(Random& random) const;
  int64_t DrawItem(const Tastes& tastes, Random& random) const;

 private:
  // Draws one of the items first, first + step, first + 2 * step, and so on. Earlier ones are likelier.
  int64_t DrawAmong(int64_t first, int64_t step, Random& random) const;

  int64_t items_;
  int64_t genres_;
  int64_t scenes_;  // The number of scenes in each genre.
};

}  // namespace walnut::data
