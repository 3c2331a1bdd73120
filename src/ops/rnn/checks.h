// The argument checks that RnnBatchStep, RnnCell and the RNN operators share. Each throws InvalidArgument.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "walnut/rnn.h"

namespace walnut::ops {

// The activations' names, indexed by the values of Activation.
inline constexpr std::array<std::string_view, 7> kActivationNames = {"none", "relu",     "relu_n1_to_1", "relu6",
                                                                     "tanh", "sign_bit", "sigmoid"};

void CheckActivation(Activation activation);

// Checks that an exact sum over this many int8 columns fits an int32.
void CheckInt8Columns(std::string_view weights, int64_t columns);

// One of the caller's buffers, with its parameter's name for the message if it overlaps another.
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

// Returns the buffer as a matrix, after checking that it has exactly rows · cols elements. Requires both sizes >= 0.
template <typename T>
MatrixView<T> AsMatrix(std::string_view name, std::span<T> buffer, int64_t rows, int64_t cols) {
  int64_t count = 0;
  if (__builtin_mul_overflow(rows, cols, &count) || count != std::ssize(buffer)) {
    ThrowWrongSize(name, buffer.size(), rows, cols);
  }
  return {buffer.data(), rows, cols};
}

}  // namespace walnut::ops
