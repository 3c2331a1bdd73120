// The rules that RnnBatchStep's functions, cell and operators share. Each throws InvalidArgument.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "walnut/rnn.h"

namespace walnut::ops {

// In the order of their codes.
inline constexpr std::array<std::string_view, 7> kActivationNames = {"none", "relu",     "relu_n1_to_1", "relu6",
                                                                     "tanh", "sign_bit", "sigmoid"};

void CheckActivation(Activation activation);

// That the exact sum over this many int8 columns fits an int32.
void CheckInt8Columns(std::string_view weights, int64_t columns);

// One of the caller's buffers, under the name of its parameter.
class NamedBuffer {
 public:
  template <typename T>
  NamedBuffer(std::string_view name, std::span<T> elements) : name_(name), bytes_(std::as_bytes(elements)) {}

  void CheckApartFrom(std::initializer_list<NamedBuffer> others) const {
    for (const NamedBuffer& other : others) {
      if (Overlaps(other)) ThrowOverlap(other);
    }
  }

 private:
  bool Overlaps(const NamedBuffer& other) const {
    const auto mine = reinterpret_cast<uintptr_t>(bytes_.data());
    const auto theirs = reinterpret_cast<uintptr_t>(other.bytes_.data());
    return mine < theirs + other.bytes_.size() && theirs < mine + bytes_.size() && !bytes_.empty() &&
           !other.bytes_.empty();
  }

  [[noreturn]] void ThrowOverlap(const NamedBuffer& other) const;

  std::string_view name_;
  std::span<const std::byte> bytes_;
};

[[noreturn]] void ThrowWrongSize(std::string_view name, size_t size, int64_t rows, int64_t cols);

// The buffer as a matrix of exactly these sizes, which are not negative.
template <typename T>
MatrixView<T> AsMatrix(std::string_view name, std::span<T> buffer, int64_t rows, int64_t cols) {
  int64_t count = 0;
  if (__builtin_mul_overflow(rows, cols, &count) || count != std::ssize(buffer)) {
    ThrowWrongSize(name, buffer.size(), rows, cols);
  }
  return {buffer.data(), rows, cols};
}

}  // namespace walnut::ops
