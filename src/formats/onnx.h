// Writes ONNX models, in version 17 of the standard operators and version 2 of those in `ai.onnx.ml`.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "walnut/tensor.h"

namespace walnut::formats::onnx {

class Builder;

// The name of a tensor in the model.
using Id = std::string;

// A Tensor stands for a list, and must hold int64 or strings. A Builder stands for a subgraph.
using Attribute = std::variant<int64_t, float, std::string, Tensor, const Builder*>;
using Attributes = std::vector<std::pair<std::string, Attribute>>;

// Collects the nodes of one graph, in the order in which they must run. It does not check them against the standard.
class Builder {
 public:
  // Returns a builder for the body of a loop, whose nodes may also use the tensors of this one.
  Builder Subgraph() const;

  // Input and Output throw InvalidArgument for a name that is taken. An empty name stands for any free one.
  Id Input(const std::string& name, DType dtype, const Shape& shape = Shape::Unknown());
  void Output(const std::string& name, const Id& tensor, DType dtype, const Shape& shape = Shape::Unknown());

  // Copies the tensor. Throws ResourceExhausted if the model would outgrow the 2 GB that an ONNX file can hold.
  Id Constant(const Tensor& tensor);
  Id Int(int64_t scalar) { return Constant(Tensor::Scalar(scalar)); }
  Id Float(float scalar) { return Constant(Tensor::Scalar(scalar)); }
  Id Ints(const std::vector<int64_t>& list);

  // These add a node, and return its only output or all of them.
  Id Add(std::string_view type, const std::vector<Id>& inputs, const Attributes& attributes = {});
  std::vector<Id> AddWithOutputs(int outputs, std::string_view type, const std::vector<Id>& inputs,
                                 const Attributes& attributes = {});

  Id Cast(const Id& tensor, DType dtype);

  // Replaces the file in one step, or not at all.
  void Save(const std::filesystem::path& file) const;

  // Returns the graph as a GraphProto message, apart from its name.
  const std::string& bytes() const { return graph_; }

 private:
  Id Claim(const std::string& name);
  void AddNode(std::string_view type, const std::vector<Id>& inputs, const std::vector<Id>& outputs,
               const Attributes& attributes);

  std::shared_ptr<std::set<Id>> names_ = std::make_shared<std::set<Id>>();  // Subgraphs share it.
  std::string graph_;
};

// Returns a vector of int64, for an attribute or a constant.
Tensor List(const std::vector<int64_t>& elements);

}  // namespace walnut::formats::onnx
