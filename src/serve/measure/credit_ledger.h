#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <optional>

#include "serve/measure/tally.h"

namespace walnut::serve {

// Remembers which answers have had a click or a conversion, so that each answer counts once however many events name
// it. It takes two bits for an answer, in blocks that exist only once they have a click. One thread at a time may use
// it.
class CreditLedger {
 public:
  static constexpr uint64_t kAnswersPerBlock = 4096;

  // The default takes at most 18 MB, and reaches back over at least 67 million answers.
  explicit CreditLedger(size_t most_blocks = 16'384) : most_blocks_(most_blocks) {}

  // Notes a click, which may also be a conversion, and returns what of that is new for this answer. Returns nothing if
  // the answer is too old to tell.
  std::optional<Tally> Credit(uint64_t serial, bool is_conversion);

 private:
  struct Block {
    std::bitset<kAnswersPerBlock> clicked;
    std::bitset<kAnswersPerBlock> converted;
  };

  size_t most_blocks_;
  std::map<uint64_t, Block> blocks_;
  uint64_t first_block_ = 0;  // Earlier blocks may have been dropped.
};

}  // namespace walnut::serve
