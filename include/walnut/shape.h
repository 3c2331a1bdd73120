// Tensor shapes, which may be partly unknown while a graph is being built.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <span>
#include <string>
#include <vector>

namespace walnut {

// Marks a size or a rank that is not known until the graph runs.
inline constexpr int64_t kUnknown = -1;

constexpr bool MayEqual(int64_t a, int64_t b) { return a == b || a == kUnknown || b == kUnknown; }

// The sizes of a tensor's axes. While a graph is being built, some of them or even their number may be unknown; a
// Tensor's own shape is always known in full.
class Shape {
 public:
  Shape() = default;  // The shape of a scalar.

  // These two constructors throw InvalidArgument for a size below kUnknown.
  Shape(std::initializer_list<int64_t> sizes) : Shape(std::vector<int64_t>(sizes)) {}
  explicit Shape(std::vector<int64_t> sizes);

  // Returns a shape whose rank is unknown.
  static Shape Unknown();

  // Returns the number of axes, or kUnknown.
  int64_t rank() const { return has_rank_ ? static_cast<int64_t>(sizes_.size()) : kUnknown; }
  bool has_rank() const { return has_rank_; }
  bool MayHaveRank(int64_t wanted) const { return MayEqual(rank(), wanted); }
  bool IsFullyKnown() const;

  // Returns the size of each axis, or an empty span if the rank is unknown.
  std::span<const int64_t> sizes() const { return sizes_; }

  // Returns the size of an axis, or kUnknown if the size or the rank is unknown. Throws InvalidArgument if the shape is
  // known to lack that axis.
  int64_t operator[](int64_t axis) const {
    return 0 <= axis && axis < std::ssize(sizes_) ? sizes_[static_cast<size_t>(axis)] : MissingAxis(axis);
  }

  // Returns the product of the sizes, or kUnknown if it cannot be determined. Throws InvalidArgument on overflow.
  int64_t ElementCount() const;

  // Returns the axes [begin, end), or all axes from `begin` on. If the rank is unknown, so is the result.
  Shape Slice(int64_t begin, int64_t end) const;
  Shape Slice(int64_t begin) const { return Slice(begin, rank()); }

  // Returns text such as "[3,?]". A scalar gives "[]", and an unknown rank gives "[...]".
  std::string ToString() const;

  // Compares exactly, so an unknown size equals only an unknown size. A shape rule should use MayEqual instead.
  bool operator==(const Shape&) const = default;

 private:
  int64_t MissingAxis(int64_t axis) const;

  std::vector<int64_t> sizes_;
  bool has_rank_ = true;
};

// Returns whether one tensor could have both shapes.
bool MayEqual(const Shape& a, const Shape& b);

// Returns a shape with every size that either `a` or `b` knows. Throws InvalidArgument unless MayEqual(a, b).
Shape Merge(const Shape& a, const Shape& b);

// Returns the axes of `a` followed by those of `b`.
Shape Concat(const Shape& a, const Shape& b);

std::ostream& operator<<(std::ostream& stream, const Shape& shape);

}  // namespace walnut
