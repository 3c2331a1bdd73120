#include "walnut/graph.h"

#include <algorithm>

#include "core/format.h"
#include "graph/executor.h"
#include "graph/graph_data.h"

namespace walnut {
namespace {

using graph::GraphAccess;
using graph::NodeData;
using graph::NodeKind;
using graph::OutputData;

Value AddLeaf(graph::GraphData& graph, NodeKind kind, std::string name, OutputData output,
              std::optional<Tensor> tensor = {}) {
  auto node = std::make_unique<NodeData>();
  node->kind = kind;
  node->name = std::move(name);
  node->outputs.push_back(std::move(output));
  node->tensor = std::move(tensor);
  return GraphAccess::MakeValue(graph.Append(std::move(node)), 0);
}

void CheckUpdatedInputs(const NodeData& node) {
  for (const InputDef& input : node.def().inputs) {
    if (!input.updated) continue;
    for (const Value operand : node.OperandsOf(input.name)) {
      if (!graph::DataOf(operand).is_variable) {
        throw InvalidArgument("expected {} to be a variable, since it is updated; got {}", input.name,
                              Quoted(operand.name()));
      }
    }
  }
}

std::vector<OutputData> InferOutputs(const NodeData& node) {
  std::vector<OutputData> outputs;
  for (Shape& shape : graph::InferShapes(ShapeContext(node))) {
    const size_t index = outputs.size();
    OutputData& output = outputs.emplace_back(OutputData{node.binding->output_dtypes[index], std::move(shape)});
    const std::string& shared = node.def().outputs[index].shares;
    if (shared.empty()) continue;
    const std::span<const Value> origins = node.OperandsOf(shared);
    output.may_be_stored = std::ranges::any_of(origins, &OutputData::may_be_stored, graph::DataOf);
    output.is_variable = output.may_be_stored && std::ranges::all_of(origins, &OutputData::is_variable, graph::DataOf);
  }
  return outputs;
}

}  // namespace

Graph& Value::graph() const { return *node_->graph->owner; }

DType Value::dtype() const { return node_->outputs[output_].dtype; }

const Shape& Value::shape() const { return node_->outputs[output_].shape; }

std::string Value::name() const {
  return node_->outputs.size() == 1 ? node_->name : node_->name + ':' + node_->def().outputs[output_].name;
}

const OpDef& Node::def() const { return data_->def(); }

const std::string& Node::name() const { return data_->name; }

Value Node::operator[](std::string_view output) const {
  int index = 0;
  data_->instance->Attributed([&] {
    index = graph::OutputIndex(def(), output);
    if (!data_->binding->HasOutput(index)) {
      throw InvalidArgument("the output {} exists only when {} is given", output, def().outputs[index].paired_with);
    }
  });
  return GraphAccess::MakeValue(*data_, index);
}

Node::operator Value() const {
  if (def().outputs.size() != 1) {
    throw InvalidArgument(
        "{} has {} outputs, so it cannot stand for one value; pick an output with node[\"name\"], or "
        "run the node as a target",
        def().name, def().outputs.size());
  }
  return (*this)[def().outputs[0].name];
}

Graph::Graph() : data_(std::make_unique<graph::GraphData>()) { data_->owner = this; }

Graph::~Graph() = default;

Graph::Graph(Graph&& other) noexcept { *this = std::move(other); }

Graph& Graph::operator=(Graph&& other) noexcept {
  data_ = std::move(other.data_);
  if (data_) data_->owner = this;
  return *this;
}

Value Graph::Input(std::string name, DType dtype, Shape shape) {
  return AddLeaf(*data_, NodeKind::kInput, data_->FreeName(std::move(name), "input"), {dtype, std::move(shape)});
}

Value Graph::Constant(const Tensor& tensor, std::string name) {
  return AddLeaf(*data_, NodeKind::kConstant, data_->FreeName(std::move(name), "constant"),
                 {.dtype = tensor.dtype(), .shape = tensor.shape(), .may_be_stored = true}, tensor.Clone());
}

Value Graph::Variable(std::string name, const Tensor& initial) {
  if (!IsPlain(initial.dtype())) {
    throw InvalidArgument("expected numbers or bools for the variable {}, got {}", Quoted(name), initial.dtype());
  }
  return AddLeaf(*data_, NodeKind::kVariable, data_->FreeName(std::move(name), "variable"),
                 {.dtype = initial.dtype(), .shape = initial.shape(), .is_variable = true, .may_be_stored = true},
                 initial.Clone());
}

Node Graph::Apply(std::string_view type, const std::vector<Argument<Value>>& inputs, const Attrs& attrs,
                  std::string name) {
  const OpDef& def = FindOp(type);
  auto node = std::make_unique<NodeData>();
  node->name = data_->FreeName(std::move(name), def.name);
  node->instance = std::make_unique<graph::Instance>(def, attrs, node->name);
  node->instance->Attributed([&] {
    std::vector<const Value*> operands;
    node->binding = graph::Bind(*node->instance, inputs, operands);
    for (const Value* operand : operands) {
      data_->CheckOwns(graph::NodeOf(*operand));
      node->operands.push_back(*operand);
    }
    CheckUpdatedInputs(*node);
    node->outputs = InferOutputs(*node);
  });
  return GraphAccess::MakeNode(data_->Append(std::move(node)));
}

std::vector<Tensor> Graph::Run(const std::vector<Feed>& feeds, const std::vector<Value>& fetches,
                               const std::vector<Node>& targets) {
  return data_->executor->Run(feeds, fetches, targets);
}

}  // namespace walnut
