// Tensors: the typed arrays that operators take and return.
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

// A LoD (level of detail) holds levels of offsets that group a tensor's rows into sequences: {{0, 2, 5}} means rows 0-1
// and rows 2-4. The last level counts rows, and each level before it counts the sequences of the next.
using Lod = std::vector<std::vector<int64_t>>;

// A dense row-major array. Copies share their elements, so a write through one shows in all; Clone makes a real copy.
//
// A shape whose element count overflows throws InvalidArgument, and one too large for memory throws ResourceExhausted.
// Asking for elements of the wrong type throws InvalidArgument, because a tensor never converts them.
class Tensor {
 public:
  Tensor() = default;  // An empty float32 vector.

  // Makes a tensor of zeros, or of empty strings.
  Tensor(DType dtype, Shape shape);

  // Makes a tensor without initialising it. The caller must write every element.
  static Tensor Uninitialized(DType dtype, Shape shape);

  // Copies `elements`, whose number must fit the shape: Tensor::Of<float>({2, 2}, {1, 2, 3, 4}).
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

  // Makes a tensor over the caller's memory, without a copy. The tensor and its copies keep `owner` alive. If `owner`
  // is null, the caller must keep the memory alive. The dtype must be plain, and `data` aligned for it.
  static Tensor Wrap(DType dtype, Shape shape, void* data, std::shared_ptr<const void> owner);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t rank() const { return shape_.rank(); }
  int64_t size() const { return size_; }  // The number of elements.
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

  // Views the tensor as a matrix, with the first axis as rows and all other axes as columns. A scalar is [1, 1].
  template <typename T>
  MatrixView<T> Matrix() {
    return {Elements<T>(), RowCount(), ColumnCount()};
  }
  template <typename T>
  MatrixView<const T> Matrix() const {
    return {Elements<T>(), RowCount(), ColumnCount()};
  }

  // Returns the element of a tensor that has exactly one. Throws InvalidArgument otherwise.
  template <typename T>
  const T& Item() const {
    CheckCount(shape_, 1);
    return *Elements<T>();
  }

  // Returns the LoD, which is empty unless it was set. Setting it does not affect tensors that share the elements.
  const Lod& lod() const;

  // Throws InvalidArgument unless each level starts at 0, never decreases, and ends at the count of what it groups.
  void set_lod(Lod lod);

  // Returns a tensor that shares these elements, and has no LoD. `shape` must have the same element count.
  Tensor Reshaped(Shape shape) const;

  Tensor Clone() const;

  // Returns whether the two tensors are views of the same elements.
  bool SharesStorageWith(const Tensor& other) const;

 private:
  static void CheckCount(const Shape& shape, int64_t count);
  [[noreturn]] void ThrowWrongType(DType wanted) const;
  int64_t RowCount() const { return rank() == 0 ? 1 : shape_[0]; }
  int64_t ColumnCount() const;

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
