#include "core/errors.h"
#include "walnut/network.h"

namespace walnut {
namespace {

Value Unary(std::string_view type, Value x, const Attrs& attrs = {}) {
  return x.graph().Apply(type, {{"x", x}}, attrs);
}

}  // namespace

Value Fc(Value input, Value weights, std::optional<Value> bias, Activation activation) {
  std::vector<Argument<Value>> inputs = {{"Input", input}, {"W", weights}};
  if (bias) inputs.emplace_back("Bias", *bias);
  return input.graph().Apply("fc", inputs, {{"activation_type", std::string(Name(activation))}});
}

Value MatMul(Value a, Value b) { return a.graph().Apply("MatMul", {{"a", a}, {"b", b}}); }

Value Relu(Value x) { return Unary("Relu", x); }

Value Relu6(Value x) { return Unary("Relu6", x); }

Value Tanh(Value x) { return Unary("Tanh", x); }

Value Sigmoid(Value x) { return Unary("Sigmoid", x); }

Value RowSoftmax(Value x) { return Unary("Softmax", x); }

Value Concatenate(const std::vector<Value>& values, int64_t axis) {
  if (values.empty()) throw InvalidArgument("Concat: expected one value or more, got none");
  return values[0].graph().Apply("Concat", {{"values", values}}, {{"axis", axis}});
}

Value Reshape(Value x, const Shape& shape) { return Unary("Reshape", x, {{"shape", shape}}); }

Value Transpose(Value x, const std::vector<int64_t>& perm) { return Unary("Transpose", x, {{"perm", Shape(perm)}}); }

Value SequencePool(Value x, const std::string& pooling) { return Unary("SequencePool", x, {{"pooling", pooling}}); }

Value SigmoidCrossEntropy(Value logits, Value targets) {
  return logits.graph().Apply("SigmoidCrossEntropy", {{"logits", logits}, {"targets", targets}})["loss"];
}

Value ListSoftmaxCrossEntropy(Value scores, Value targets) {
  return scores.graph().Apply("ListSoftmaxCrossEntropy", {{"scores", scores}, {"targets", targets}})["loss"];
}

}  // namespace walnut
