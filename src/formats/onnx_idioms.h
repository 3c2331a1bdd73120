// Steps that take several ONNX operators, and that both a graph's export and a model's need.
#pragma once

#include <limits>

#include "formats/onnx.h"

namespace walnut::formats::onnx {

// Returns the size of one axis, as a scalar.
Id SizeOfAxis(Builder& onnx, const Id& tensor, int64_t axis = 0);

// Returns tensor[begin:end] along the first axis, as in Python.
inline constexpr int64_t kToTheEnd = std::numeric_limits<int64_t>::max();
Id Rows(Builder& onnx, const Id& tensor, int64_t begin, int64_t end);

// Inserts axes of size 1 at these positions of the result.
Id Unsqueeze(Builder& onnx, const Id& tensor, const std::vector<int64_t>& axes);

// Returns each key's position in `known`, a vector of distinct integers or strings. An absent key gets its size.
Id PositionsOfKeys(Builder& onnx, const Id& keys, const Tensor& known);

// `offsets` is [S + 1], and divides T rows into sequences. Returns the sequence of each row, and then S: [T + 1].
Id SequenceOfEachRow(Builder& onnx, const Id& offsets);

// Appends a row of zeros, which goes with the last element of SequenceOfEachRow. It also keeps the tensor from being
// empty, which Scan refuses.
Id WithSpareRow(Builder& onnx, const Id& tensor, int64_t rank);

}  // namespace walnut::formats::onnx
