#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "walnut/dtype.h"
#include "walnut/shape.h"
#include "walnut/view.h"

namespace walnut {

// Levels of offsets that group a tensor's rows into sequences: {{0, 2, 5}} means rows 0-1 and rows 2-4. The last level
// counts rows, and each level before it counts the sequences of the next.
using Lod = std::vector<std::vector<int64_t>>;

// A dense row-major array. Copies share their elements, so a write through one shows in all; Clone makes a real copy.
//
// Sizes whose product overflows throw InvalidArgument, and those that would not fit in memory ResourceExhausted. Asking
// for elements of the wrong type throws InvalidArgument: nothing is converted.
class Tensor {
 public:
  Tensor() = default;  // float32 [0].

  // Zeros, or empty strings.
  Tensor(DType dtype, Shape shape);

  // For a caller that will write every element.
  static Tensor Uninitialized(DType dtype, Shape shape);

  // A copy of `elements`, whose number must fit the shape: Tensor::Of<float>({2, 2}, {1, 2, 3, 4}).
  template <typename T>
  static Tensor Of(Shape shape, std::span<const T> elements) {
    CheckCount(shape, std::ssize(elements));
    Tensor tensor = Uninitialized(DTypeOf<T>(), std::move(shape));
    std::copy(elements.begin(), elements.end(), tensor.Flat<T>().begin());
    return tensor;
  }
  template <typename T>
  static Tensor Of(Shape shape, std::initializer_list<T> elements) {
    return Of(std::move(shape), std::span<const T>(elements.begin(), elements.size()));
  }
  template <typename T>
  static Tensor Vector(std::initializer_list<T> elements) {
    return Of({std::ssize(elements)}, elements);
  }
  template <typename T>
  static Tensor Scalar(T element) {
    return Of<T>({}, {std::move(element)});
  }

  // Uses the caller's memory, without a copy, and keeps `owner` alive for as long as it does. A null `owner` leaves
  // that to the caller. The dtype must be plain, and `data` aligned for it.
  static Tensor Wrap(DType dtype, Shape shape, void* data, std::shared_ptr<const void> owner);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t rank() const { return shape_.rank(); }
  int64_t size() const { return size_; }  // In elements.
  size_t bytes() const { return static_cast<size_t>(size_) * SizeOf(dtype_); }
  void* data() { return data_; }
  const void* data() const { return data_; }

  template <typename T>
  std::span<T> Flat() {
    return {Elements<T>(), static_cast<size_t>(size_)};
  }
  template <typename T>
  std::span<const T> Flat() const {
    return {Elements<T>(), static_cast<size_t>(size_)};
  }

  // The first axis as rows, and all the others as columns. A scalar is [1, 1].
  template <typename T>
  MatrixView<T> Matrix() {
    return {Elements<T>(), Rows(), Columns()};
  }
  template <typename T>
  MatrixView<const T> Matrix() const {
    return {Elements<T>(), Rows(), Columns()};
  }

  // The only element.
  template <typename T>
  const T& Item() const {
    CheckCount(shape_, 1);
    return *Elements<T>();
  }

  // Empty unless set. It belongs to this object, not to the shared elements.
  const Lod& lod() const;

  // Throws InvalidArgument unless each level starts at 0, never falls, and ends at the count of what it groups.
  void set_lod(Lod lod);

  // The same elements in another shape of the same count, without the LoD.
  Tensor Reshaped(Shape shape) const;

  Tensor Clone() const;

  // Whether the two are views of the same elements.
  bool SharesStorageWith(const Tensor& other) const;

 private:
  static void CheckCount(const Shape& shape, int64_t count);
  [[noreturn]] void ThrowWrongType(DType wanted) const;
  int64_t Rows() const { return rank() == 0 ? 1 : shape_[0]; }
  int64_t Columns() const;

  template <typename T>
  T* Elements() const {
    if (dtype_ != DTypeOf<T>()) ThrowWrongType(DTypeOf<T>());
    return static_cast<T*>(data_);
  }

  DType dtype_ = DType::kFloat32;
  Shape shape_ = {0};
  int64_t size_ = 0;
  void* data_ = nullptr;
  std::shared_ptr<const void> owner_;
  std::shared_ptr<const Lod> lod_;
};

}  // namespace walnut
