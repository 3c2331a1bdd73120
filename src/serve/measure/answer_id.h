// The id of a list that the server has given. It holds all that is needed to credit a click, so the server keeps no
// table of its answers.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "walnut/results.h"

namespace walnut::serve {

// The routes whose lists are measured.
enum class ListRoute : uint8_t { kRecommend, kBatch, kSimilar, kTogether, kRank, kAudience };

inline constexpr std::array<std::string_view, 6> kListRouteNames = {"recommend", "batch", "similar",
                                                                    "together",  "rank",  "audience"};

inline std::string_view Name(ListRoute route) { return kListRouteNames[static_cast<size_t>(route)]; }

struct AnswerId {
  static constexpr size_t kModelSlots = 16;
  static constexpr size_t kSources = 8;  // There is room for this many values of Source.

  uint64_t serial = 0;     // The process numbers its answers from 1. It must be below 2^48.
  uint8_t model_slot = 0;  // Where AnswerCounts keeps the counts of the model that answered.
  ListRoute route = ListRoute::kRecommend;
  Source source = Source::kModel;
  std::optional<uint16_t> group;  // The user's group, if the answer is part of a trial.

  bool operator==(const AnswerId&) const = default;
};

// Spells ids as 32 hexadecimal digits, of which 12 are a checksum that depends on the key. The checksum catches
// mistakes, and is not meant to withstand a forger.
class AnswerIdCodec {
 public:
  using Text = std::array<char, 32>;

  explicit AnswerIdCodec(uint64_t key) : key_(key) {}

  Text Spell(const AnswerId& id) const;

  // Returns nothing for text that Spell has not made under this key.
  std::optional<AnswerId> Parse(std::string_view text) const;

 private:
  uint64_t Checksum(uint64_t numbers, uint64_t labels) const;

  uint64_t key_;
};

}  // namespace walnut::serve
