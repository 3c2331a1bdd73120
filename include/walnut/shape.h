#pragma once

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <span>
#include <string>
#include <vector>

namespace walnut {

// A size that only a run will tell.
inline constexpr int64_t kUnknown = -1;

constexpr bool MayEqual(int64_t a, int64_t b) { return a == b || a == kUnknown || b == kUnknown; }

// The sizes of a tensor's axes. While a graph is being built, some of them or even their number may be unknown; a
// Tensor's own shape is always known in full.
class Shape {
 public:
  Shape() = default;  // A scalar's.

  // Both throw InvalidArgument for a size below kUnknown.
  Shape(std::initializer_list<int64_t> sizes) : Shape(std::vector<int64_t>(sizes)) {}
  explicit Shape(std::vector<int64_t> sizes);

  // Of unknown rank.
  static Shape Unknown();

  // kUnknown if it is.
  int64_t rank() const { return has_rank_ ? static_cast<int64_t>(sizes_.size()) : kUnknown; }
  bool has_rank() const { return has_rank_; }
  bool MayHaveRank(int64_t wanted) const { return MayEqual(rank(), wanted); }
  bool IsFullyKnown() const;

  // Empty if the rank is unknown.
  std::span<const int64_t> sizes() const { return sizes_; }

  // kUnknown if the size or the rank is. Throws InvalidArgument for an axis that the shape is known to lack.
  int64_t operator[](int64_t axis) const {
    return 0 <= axis && axis < std::ssize(sizes_) ? sizes_[static_cast<size_t>(axis)] : MissingAxis(axis);
  }

  // The product of the sizes, or kUnknown if they leave it open. Throws InvalidArgument if it overflows.
  int64_t ElementCount() const;

  // Axes [begin, end), or from `begin` on. Unknown if the rank is.
  Shape Slice(int64_t begin, int64_t end) const;
  Shape Slice(int64_t begin) const { return Slice(begin, rank()); }

  // Such as "[3,?]"; "[]" for a scalar and "[...]" for an unknown rank.
  std::string ToString() const;

  // Whether the two say the same, unknown parts included. MayEqual is the test for a shape rule.
  bool operator==(const Shape&) const = default;

 private:
  int64_t MissingAxis(int64_t axis) const;

  std::vector<int64_t> sizes_;
  bool has_rank_ = true;
};

// Whether one tensor could have both shapes.
bool MayEqual(const Shape& a, const Shape& b);

// All that the two say between them. Throws InvalidArgument unless MayEqual(a, b).
Shape Merge(const Shape& a, const Shape& b);

// The axes of `a`, then those of `b`.
Shape Concat(const Shape& a, const Shape& b);

std::ostream& operator<<(std::ostream& stream, const Shape& shape);

}  // namespace walnut
