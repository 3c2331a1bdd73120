#include "data/read/cells/marks.h"

#include <algorithm>
#include <cstring>

#include "core/dispatch.h"
#include "core/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "data/read/cells/marks.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace walnut::data::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kBlock = 64;
using ByteTag = hn::CappedTag<uint8_t, kBlock>;

// Returns one bit for each of kBlock bytes, which is set if the byte is a mark. Also ORs the bytes into `seen`.
HWY_INLINE uint64_t MarkBits(const char* block, char extra, hn::Vec<ByteTag>& seen) {
  const ByteTag d;
  uint64_t bits = 0;
  constexpr size_t kLanes = hn::MaxLanes(ByteTag());
#pragma GCC unroll 4
  for (size_t i = 0; i < kBlock; i += kLanes) {
    const auto bytes = hn::LoadU(d, reinterpret_cast<const uint8_t*>(block) + i);
    const auto is = [&](char mark) HWY_ATTR { return hn::Eq(bytes, hn::Set(d, static_cast<uint8_t>(mark))); };
    seen = hn::Or(seen, bytes);
    uint64_t part = 0;
    hn::StoreMaskBits(d, hn::Or(hn::Or(is(extra), is('"')), hn::Or(is('\n'), is('\r'))),
                      reinterpret_cast<uint8_t*>(&part));
    bits |= part << i;
  }
  return bits;
}

// Writes the positions of the set bits, and returns their end. To avoid branches it writes many at a time, so some junk
// may follow the end.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
HWY_INLINE uint32_t* WritePlaces(uint64_t bits, size_t start, uint32_t* out) {
  const hn::ScalableTag<uint32_t> d;
#pragma GCC unroll 4
  for (size_t i = 0; i < kBlock; i += 16) {
    const auto part = static_cast<uint16_t>(bits >> i);
    const auto places = hn::Add(hn::Iota(d, i), hn::Set(d, static_cast<uint32_t>(start)));
    hn::StoreU(hn::Compress(places, hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(&part))), d, out);
    out += hwy::PopCount(part);
  }
  return out;
}
#else
HWY_INLINE uint32_t* WritePlaces(uint64_t bits, size_t start, uint32_t* out) {
  constexpr int kAtOnce = 12;
  constexpr uint64_t kLastBit = uint64_t{1} << 63;  // Without it, GCC tests for zero with a branch.
  uint32_t* const end = out + hwy::PopCount(bits);
  for (; out < end; out += kAtOnce) {
#pragma GCC unroll 12
    for (int i = 0; i < kAtOnce; ++i, bits &= bits - 1)
      out[i] = static_cast<uint32_t>(start + hwy::Num0BitsBelowLS1Bit_Nonzero64(bits | kLastBit));
  }
  return end;
}
#endif

// Writes the positions of the marks in [start, stop), and returns their end. Clears `is_ascii` if a byte there is not.
uint32_t* FindMarks(std::string_view text, size_t start, size_t stop, char extra, uint32_t* out, bool& is_ascii) {
  constexpr size_t kAhead = 4096;  // Another thread has read the text, so it is not in this core's cache.
  const ByteTag d;
  auto seen = hn::Zero(d);
  for (; start + kBlock <= stop; start += kBlock) {
    Prefetch(&text[std::min(start + kAhead, text.size() - 1)]);
    out = WritePlaces(MarkBits(&text[start], extra, seen), start, out);
  }
  if (start < stop) {
    char last[kBlock] = {};
    const size_t size = text.copy(last, stop - start, start);
    out = WritePlaces(MarkBits(last, extra, seen) & ((uint64_t{1} << size) - 1), start, out);
  }
  is_ascii &= hn::AllFalse(d, hn::TestBit(seen, hn::Set(d, 0x80)));
  return out;
}

}  // namespace
}  // namespace walnut::data::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::data {

HWY_EXPORT(FindMarks);

void Marks::FindMore() {
  if (scanned_ >= text_.size() || end_ - next_ >= kWindow) return;
  end_ -= next_;
  std::memmove(places_.data(), places_.data() + next_, end_ * sizeof(uint32_t));
  next_ = 0;
  while (end_ < kWindow && scanned_ < text_.size()) {
    const size_t stop = std::min(scanned_ + kWindow, text_.size());
    end_ = WALNUT_DISPATCH(FindMarks)(text_, scanned_, stop, extra_, places_.data() + end_, is_ascii_) - places_.data();
    scanned_ = stop;
  }
}

}  // namespace walnut::data
#endif
