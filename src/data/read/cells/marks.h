#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace walnut::data {

// Lists, in order, the positions of a text's marks: its quotes, its line ends and one more byte, the delimiter. They
// are found with SIMD, a window at a time, so that no branch depends on where they lie. The text must be shorter than 4
// GB.
class Marks {
 public:
  Marks(std::string_view text, char extra) : text_(text), extra_(extra) {}

  // Returns the next marks without consuming them. There are at least `wanted`, unless the text has fewer or `wanted`
  // exceeds kWindow.
  std::span<const uint32_t> Ahead(size_t wanted) {
    if (end_ - next_ < wanted) FindMore();
    return {places_.data() + next_, end_ - next_};
  }

  // Consumes the first `count` of the marks that Ahead returned.
  void Drop(size_t count) { next_ += count; }

  // Consumes and returns the next mark, or returns the size of the text if none is left.
  size_t Next() { return Ahead(1).empty() ? text_.size() : places_[next_++]; }

  // Consumes all marks before the position `place`.
  void SkipTo(size_t place) {
    while (next_ < end_ && places_[next_] < place) ++next_;
    if (scanned_ >= place) return;
    scanned_ = place;
    is_ascii_ = false;
  }

  // If true, the text is ASCII at least as far as the marks that have been consumed. False says nothing.
  bool is_ascii() const { return is_ascii_; }

 private:
  static constexpr size_t kWindow = 1024;

  void FindMore();

  std::string_view text_;
  char extra_;
  bool is_ascii_ = true;
  size_t scanned_ = 0;
  size_t next_ = 0;
  size_t end_ = 0;
  std::array<uint32_t, 2 * kWindow + 64> places_;  // The scan writes a little past its last mark.
};

}  // namespace walnut::data
