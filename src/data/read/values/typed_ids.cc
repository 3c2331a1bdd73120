#include "data/read/values/typed_ids.h"

#include <atomic>

namespace walnut::data {

std::span<std::string_view> TypedIds::Read(TypedRows& rows, size_t column) {
  keys_.resize(rows.size());
  has_keys_ = rows.ReadKeys(column, keys_);
  if (!has_keys_) {
    texts_.resize(rows.size());
    rows.ReadTexts(column, 0, texts_);
    return texts_;
  }
  const std::span<int32_t> memo = memo_ = rows.Memo(column);
  const std::span<const int64_t> keys = keys_;
  ids_.resize(keys.size());
  unknown_.clear();
  for (size_t row = 0; row < keys.size(); ++row) {
    const auto key = static_cast<size_t>(keys[row]);
    int32_t id = key < memo.size() ? std::atomic_ref(memo[key]).load(std::memory_order_relaxed) : -1;
    if (id < 0) {
      if (unknown_.empty() || keys[row] != keys[unknown_.back()]) unknown_.push_back(row);
      id = ~static_cast<int32_t>(unknown_.size() - 1);
    }
    ids_[row] = id;
  }
  texts_.resize(unknown_.size());
  for (size_t begin = 0, end = 0; begin < unknown_.size(); begin = end) {  // Neighbours are spelt in one call.
    for (++end; end < unknown_.size() && unknown_[end] == unknown_[end - 1] + 1;) ++end;
    rows.ReadTexts(column, unknown_[begin], std::span(texts_).subspan(begin, end - begin));
  }
  return texts_;
}

// A row of the index never changes, so threads that set the same entry set it to the same number.
void TypedIds::AddTo(IdPiece& piece) {
  if (!has_keys_) return piece.Add(texts_);
  const std::span<const int32_t> found = piece.Add(ids_, texts_);
  for (size_t i = 0; i < found.size(); ++i) {
    const auto key = static_cast<size_t>(keys_[unknown_[i]]);
    if (found[i] >= 0 && key < memo_.size()) std::atomic_ref(memo_[key]).store(found[i], std::memory_order_relaxed);
  }
}

}  // namespace walnut::data
