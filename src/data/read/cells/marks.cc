#include "data/read/cells/marks.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "data/read/cells/marks.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace walnut::data::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kBlock = 64;

// Returns one bit for each of kBlock bytes, which is set if the byte is a mark.
HWY_INLINE uint64_t MarkBits(const char* block, char extra) {
  const hn::CappedTag<uint8_t, kBlock> d;
  uint64_t bits = 0;
  for (size_t i = 0; i < kBlock; i += hn::Lanes(d)) {
    const auto bytes = hn::LoadU(d, reinterpret_cast<const uint8_t*>(block) + i);
    const auto is = [&](char mark) HWY_ATTR { return hn::Eq(bytes, hn::Set(d, static_cast<uint8_t>(mark))); };
    uint64_t part = 0;
    hn::StoreMaskBits(d, hn::Or(hn::Or(is(extra), is('"')), hn::Or(is('\n'), is('\r'))),
                      reinterpret_cast<uint8_t*>(&part));
    bits |= part << i;
  }
  return bits;
}

// Writes the positions of the set bits, and returns their end. To avoid branches it writes 12 at a time, so some junk
// may follow the end.
HWY_INLINE uint32_t* WritePlaces(uint64_t bits, size_t start, uint32_t* out) {
  constexpr int kAtOnce = 12;
  uint32_t* const end = out + hwy::PopCount(bits);
  for (; out < end; out += kAtOnce) {
#pragma GCC unroll 12
    for (int i = 0; i < kAtOnce; ++i, bits &= bits - 1) out[i] = static_cast<uint32_t>(start + std::countr_zero(bits));
  }
  return end;
}

// Writes the positions of the marks from `start` on, and returns their end.
uint32_t* FindMarks(std::string_view text, size_t start, char extra, uint32_t* out) {
  for (; start + kBlock <= text.size(); start += kBlock) out = WritePlaces(MarkBits(&text[start], extra), start, out);
  if (start == text.size()) return out;
  char last[kBlock] = {};
  const size_t size = text.copy(last, kBlock, start);
  return WritePlaces(MarkBits(last, extra) & ((uint64_t{1} << size) - 1), start, out);
}

}  // namespace
}  // namespace walnut::data::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::data {

HWY_EXPORT(FindMarks);

void Marks::FindMore(size_t wanted) {
  if (scanned_ >= text_.size() || end_ - next_ >= kWindow) return;
  end_ -= next_;
  std::memmove(places_.data(), places_.data() + next_, end_ * sizeof(uint32_t));
  next_ = 0;
  while (end_ < std::min(wanted, kWindow) && scanned_ < text_.size()) {
    const std::string_view so_far = text_.substr(0, scanned_ + kWindow);
    end_ = WALNUT_DISPATCH(FindMarks)(so_far, scanned_, extra_, places_.data() + end_) - places_.data();
    scanned_ = so_far.size();
  }
}

}  // namespace walnut::data
#endif
