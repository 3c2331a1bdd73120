// Shorthand for a network's layers and losses. Each function adds a node to its arguments' graph, and the operator of
// the same name documents it.
//
//   const Value hidden = Fc(features, w1, b1, Activation::kRelu);
//   const Value loss = SigmoidCrossEntropy(Fc(hidden, w2, b2), clicked);
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "walnut/graph.h"
#include "walnut/rnn.h"

namespace walnut {

// Returns activation(input · weights + bias), for weights [I, O].
Value Fc(Value input, Value weights, std::optional<Value> bias = {}, Activation activation = Activation::kNone);

Value MatMul(Value a, Value b);

Value Relu(Value x);
Value Relu6(Value x);
Value Tanh(Value x);
Value Sigmoid(Value x);

// Adds the operator Softmax, which works along the last axis. The plain name is that of a setting's enum.
Value RowSoftmax(Value x);

// Adds the operator Concat.
Value Concatenate(const std::vector<Value>& values, int64_t axis = -1);

// One size may be kUnknown, and then follows from the number of elements.
Value Reshape(Value x, const Shape& shape);

// Without `perm`, the axes are reversed.
Value Transpose(Value x, const std::vector<int64_t>& perm = {});

// Reduces each LoD sequence to one row. `pooling` is "sum", "mean" or "last".
Value SequencePool(Value x, const std::string& pooling);

// These return the mean loss, as a scalar. `targets` is float32, in the shape of the first argument.
Value SigmoidCrossEntropy(Value logits, Value targets);
Value ListSoftmaxCrossEntropy(Value scores, Value targets);

}  // namespace walnut
