#include "walnut/shape.h"

#include <algorithm>
#include <ostream>
#include <utility>

#include "core/errors.h"
#include "core/format.h"

namespace walnut {

Shape::Shape(std::vector<int64_t> sizes) : sizes_(std::move(sizes)) {
  for (const int64_t size : sizes_) {
    if (size < kUnknown) throw InvalidArgument("a size must be 0 or more, or -1 for unknown; got {}", size);
  }
}

Shape Shape::Unknown() {
  Shape shape;
  shape.has_rank_ = false;
  return shape;
}

bool Shape::IsFullyKnown() const { return has_rank_ && std::ranges::count(sizes_, kUnknown) == 0; }

int64_t Shape::MissingAxis(int64_t axis) const {
  if (has_rank_) throw InvalidArgument("the shape {} has no axis {}", *this, axis);
  return kUnknown;
}

int64_t Shape::ElementCount() const {
  if (std::ranges::count(sizes_, 0) > 0) return 0;
  if (!IsFullyKnown()) return kUnknown;
  int64_t count = 1;
  for (const int64_t size : sizes_) {
    if (__builtin_mul_overflow(count, size, &count)) throw InvalidArgument("the shape {} has too many elements", *this);
  }
  return count;
}

Shape Shape::Slice(int64_t begin, int64_t end) const {
  if (!has_rank_) return Unknown();
  if (begin < 0 || begin > end || end > rank()) {
    throw InvalidArgument("the shape {} has no axes from {} to {}", *this, begin, end);
  }
  return Shape(std::vector(sizes_.begin() + begin, sizes_.begin() + end));
}

std::string Shape::ToString() const {
  if (!has_rank_) return "[...]";
  std::string text = "[";
  for (const int64_t size : sizes_) {
    if (text.size() > 1) text += ',';
    text += size == kUnknown ? "?" : std::to_string(size);
  }
  return text + ']';
}

bool MayEqual(const Shape& a, const Shape& b) {
  return !a.has_rank() || !b.has_rank() ||
         std::ranges::equal(a.sizes(), b.sizes(), [](int64_t x, int64_t y) { return MayEqual(x, y); });
}

Shape Merge(const Shape& a, const Shape& b) {
  if (!MayEqual(a, b)) throw InvalidArgument("expected equal shapes, got {} and {}", a, b);
  if (!a.has_rank()) return b;
  std::vector<int64_t> sizes(a.rank());
  for (int64_t axis = 0; axis < a.rank(); ++axis) sizes[axis] = std::max(a[axis], b[axis]);
  return Shape(std::move(sizes));
}

Shape Concat(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape::Unknown();
  std::vector<int64_t> sizes(a.sizes().begin(), a.sizes().end());
  for (const int64_t size : b.sizes()) sizes.push_back(size);
  return Shape(std::move(sizes));
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) { return stream << shape.ToString(); }

}  // namespace walnut
