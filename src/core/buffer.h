// Containers that own large, aligned arrays of plain values.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "core/memory.h"
#include "walnut/view.h"

namespace walnut {

template <typename T>
struct BufferAllocator {
  using value_type = T;

  BufferAllocator() = default;
  template <typename U>
  explicit BufferAllocator(const BufferAllocator<U>&) {}

  T* allocate(size_t count) { return static_cast<T*>(AllocateAligned(count * sizeof(T))); }
  void deallocate(T* memory, size_t count) { FreeAligned(memory, count * sizeof(T)); }

  // Leaves a new element uninitialised, so that growing a buffer touches none of its pages.
  template <typename U>
  void construct(U* element) {
    ::new (static_cast<void*>(element)) U;
  }

  bool operator==(const BufferAllocator&) const = default;
};

// A vector on a cache-line boundary whose new elements are NOT zeroed, unless a value is given.
template <typename T>
using Buffer = std::vector<T, BufferAllocator<T>>;

// A dense row-major matrix. Without a `fill`, its elements start uninitialised.
template <typename T>
class Matrix {
 public:
  Matrix() = default;
  Matrix(int64_t rows, int64_t cols) : elements_(rows * cols), rows_(rows), cols_(cols) {}
  Matrix(int64_t rows, int64_t cols, T fill) : elements_(rows * cols, fill), rows_(rows), cols_(cols) {}

  int64_t rows() const { return rows_; }
  int64_t cols() const { return cols_; }
  MatrixView<T> view() { return {elements_.data(), rows_, cols_}; }
  MatrixView<const T> view() const { return {elements_.data(), rows_, cols_}; }
  std::span<T> Row(int64_t row) { return view().Row(row); }
  std::span<const T> Row(int64_t row) const { return view().Row(row); }
  T& operator()(int64_t row, int64_t col) { return view()(row, col); }
  const T& operator()(int64_t row, int64_t col) const { return view()(row, col); }

  Buffer<T> Release() && { return std::move(elements_); }

 private:
  Buffer<T> elements_;
  int64_t rows_ = 0;
  int64_t cols_ = 0;
};

// A read-only array that keeps its memory alive, be that a Buffer or part of a mapped file. Copies share it.
template <typename T>
class SharedArray {
 public:
  SharedArray() = default;
  SharedArray(std::span<const T> elements, std::shared_ptr<const void> owner)
      : elements_(elements), owner_(std::move(owner)) {}
  explicit SharedArray(Buffer<T> buffer) {
    auto owner = std::make_shared<const Buffer<T>>(std::move(buffer));
    elements_ = *owner;
    owner_ = std::move(owner);
  }

  const T* data() const { return elements_.data(); }
  size_t size() const { return elements_.size(); }
  bool empty() const { return elements_.empty(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }
  const T& operator[](size_t index) const { return elements_[index]; }
  std::span<const T> span() const { return elements_; }

 private:
  std::span<const T> elements_;
  std::shared_ptr<const void> owner_;
};

}  // namespace walnut
