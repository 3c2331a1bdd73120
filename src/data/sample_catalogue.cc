#include "data/sample_catalogue.h"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>

#include "core/arithmetic.h"

namespace walnut::data {
namespace {

constexpr std::array<std::string_view, 24> kGenres = {
    "pop",  "rock",  "jazz",  "folk", "metal", "soul",  "techno", "opera",  "blues", "reggae", "punk", "salsa",
    "funk", "disco", "swing", "rap",  "house", "tango", "gospel", "grunge", "samba", "ska",    "fado", "polka"};

constexpr std::array<std::string_view, 32> kAdjectives = {
    "Velvet",   "Golden",  "Silent",  "Electric", "Midnight", "Crimson",  "Wild",   "Broken",
    "Distant",  "Hollow",  "Burning", "Frozen",   "Gentle",   "Restless", "Lonely", "Neon",
    "Paper",    "Silver",  "Summer",  "Winter",   "Hidden",   "Sleepy",   "Bitter", "Lucky",
    "Northern", "Endless", "Faded",   "Iron",     "Little",   "Painted",  "Secret", "Sunday"};
constexpr std::array<std::string_view, 32> kPlaces = {
    "Harbour", "Garden", "Highway", "River",   "Station",  "Desert",  "Island", "Avenue",
    "Forest",  "Valley", "Rooftop", "Market",  "Canyon",   "Bridge",  "Meadow", "Cellar",
    "Tower",   "Ocean",  "Prairie", "Village", "Ballroom", "Orchard", "Lagoon", "Mountain",
    "Factory", "Chapel", "Border",  "Subway",  "Attic",    "Glacier", "Palace", "Motel"};
constexpr std::array<std::string_view, 16> kNouns = {"Nights", "Dreams",   "Stories", "Sessions", "Letters", "Echoes",
                                                     "Dances", "Shadows",  "Hours",   "Voices",   "Waves",   "Lights",
                                                     "Tapes",  "Sketches", "Hearts",  "Songs"};

// A genre must be large enough that an ordinary listener does not use it up.
constexpr int64_t kItemsPerGenre = 125;
constexpr int64_t kItemsPerScene = 40;

// Where picks come from: the charts, whatever the listener's tastes; else a taste, and there its scene or its genre.
constexpr double kChartShare = 0.1;
constexpr double kFirstTasteShare = 0.7;
constexpr double kSecondTasteShare = 0.2;
constexpr double kSceneShare = 0.5;

// Zipf's law with a flattened head: rank r of [0, count) has a chance of about 1 / (r + offset).
int64_t DrawRank(int64_t count, double offset, Random& random) {
  const float growth = std::pow(static_cast<float>(1 + count / offset), static_cast<float>(random.Uniform()));
  return std::min(static_cast<int64_t>(offset * (growth - 1)), count - 1);
}

}  // namespace

SampleCatalogue::SampleCatalogue(int64_t items)
    : items_(items),
      genres_(std::clamp<int64_t>(items / kItemsPerGenre, std::min<int64_t>(items, 4), kGenres.size())),
      scenes_(std::max<int64_t>(items / genres_ / kItemsPerScene, 1)) {}

std::string_view SampleCatalogue::Genre(int64_t item) const { return kGenres[item % genres_]; }

std::string SampleCatalogue::Title(int64_t item, Random& random) const {
  Random of_scene(item % genres_, item / genres_ % scenes_);
  const std::string_view adjective = kAdjectives[of_scene.Below(kAdjectives.size())];
  const std::string_view place = kPlaces[of_scene.Below(kPlaces.size())];
  const std::string_view noun = kNouns[random.Below(kNouns.size())];
  return fmt::format("{} {} {} {}", adjective, place, noun, 1 + random.Below(99));
}

// Each genre has a price of its own, around which those of its items scatter.
double SampleCatalogue::Price(int64_t item, Random& random) const {
  return static_cast<double>(5 + Random(item % genres_).Below(10) + random.Below(8)) - 0.01;
}

Tastes SampleCatalogue::DrawTastes(Random& random) const {
  Tastes tastes;
  for (Taste& taste : tastes) taste = {.genre = DrawRank(genres_, 8, random), .scene = DrawRank(scenes_, 4, random)};
  return tastes;
}

int64_t SampleCatalogue::DrawItem(const Tastes& tastes, Random& random) const {
  if (random.Uniform() < kChartShare) return DrawAmong(0, 1, random);
  const double choice = random.Uniform();
  const Taste& taste = tastes[choice < kFirstTasteShare ? 0 : choice < kFirstTasteShare + kSecondTasteShare ? 1 : 2];
  if (random.Uniform() < kSceneShare) return DrawAmong(taste.scene * genres_ + taste.genre, scenes_ * genres_, random);
  return DrawAmong(taste.genre, genres_, random);
}

int64_t SampleCatalogue::DrawAmong(int64_t first, int64_t step, Random& random) const {
  return first + step * DrawRank(CeilDiv(items_ - first, step), 2, random);
}

}  // namespace walnut::data
