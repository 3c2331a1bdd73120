#include "serve/measure/credit_ledger.h"

namespace walnut::serve {

std::optional<Tally> CreditLedger::Credit(uint64_t serial, bool is_conversion) {
  if (serial / kAnswersPerBlock < first_block_) return std::nullopt;
  Block& block = blocks_[serial / kAnswersPerBlock];
  const size_t bit = serial % kAnswersPerBlock;
  const Tally credit = {.clicks = block.clicked[bit] ? 0 : 1,
                        .conversions = is_conversion && !block.converted[bit] ? 1 : 0};
  block.clicked.set(bit);
  if (is_conversion) block.converted.set(bit);
  if (blocks_.size() > most_blocks_) {
    first_block_ = blocks_.begin()->first + 1;
    blocks_.erase(blocks_.begin());
  }
  return credit;
}

}  // namespace walnut::serve
