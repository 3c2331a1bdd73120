// Reverse-mode differentiation. The nodes that it adds are those of ops/training/, which it knows only by name.

#include "walnut/gradient.h"

#include <algorithm>

#include "core/format.h"
#include "graph/graph_data.h"

namespace walnut {
namespace {

Value FilledLike(Value like, float value) {
  const Tensor scalar = like.dtype() == DType::kFloat32 ? Tensor::Scalar(value) : Tensor::Scalar<double>(value);
  return like.graph().Apply("FillLike", {{"like", like}, {"value", like.graph().Constant(scalar)}});
}

Value PlusRows(Value base, Value rows, Value values) {
  return base.graph().Apply("ScatterAdd", {{"base", base}, {"rows", rows}, {"values", values}});
}

void CheckFloat(Value value, std::string_view role) {
  if (!IsFloat(value.dtype())) {
    throw InvalidArgument("expected the {} {} to be float32 or float64, got {}", role, Quoted(value.name()),
                          value.dtype());
  }
}

bool IsHandle(Value value) {
  const graph::NodeData& node = graph::NodeOf(value);
  return value.dtype() == DType::kResource || (node.kind == graph::NodeKind::kOperator && node.def().resource);
}

void CheckSource(Value source) {
  if (!IsHandle(source)) return CheckFloat(source, "source");
  if (graph::TrainableTable(source)) return;
  throw InvalidArgument(
      "expected the source {} to be a table of float32 vectors that the graph makes; use EmbeddingTable, or share an "
      "existing table and give its shared_name and value_shape to a MutableHashTableOfTensorsV2 node. To keep the "
      "table fixed, leave it out of the sources",
      Quoted(source.name()));
}

Error NoGradient(const graph::NodeData& node) {
  return Unimplemented(
      "it lies between a source and the loss, and has no gradient{}",
      std::ranges::any_of(node.operands, IsHandle) ? "; to train a table, read it with EmbeddingLookup" : "");
}

void CheckTerm(Value input, Value term, const Shape& shape) {
  graph::NodeOf(input).graph->CheckOwns(graph::NodeOf(term));
  if (term.dtype() != input.dtype() || !MayEqual(term.shape(), shape)) {
    throw InvalidArgument("expected the gradient for {} to be {} {}, got {} {}", Quoted(input.name()), input.dtype(),
                          shape, term.dtype(), term.shape());
  }
}

}  // namespace

namespace graph {

class BackwardPass {
 public:
  BackwardPass(const GraphData& graph, const std::vector<Value>& sources) : graph_(graph), slots_(graph.slots()) {
    for (const Value source : sources) slots_[SlotOf(source)].wanted = true;
    for (const auto& node : graph.nodes) {
      if (!LeadsToSource(*node)) continue;
      for (size_t output = 0; output < node->outputs.size(); ++output) {
        slots_[node->first_slot + output].wanted |= IsFloat(node->outputs[output].dtype);
      }
    }
  }

  void Propagate(Value loss) {
    if (Wants(loss)) Add(loss, FilledLike(loss, 1));
    for (int position = graph::NodeOf(loss).position; position >= 0; --position) {
      const NodeData& node = *graph_.nodes[position];
      if (!LeadsToSource(node) || !ReachesLoss(node)) continue;
      node.instance->Attributed([&] {
        if (!node.def().gradient) throw NoGradient(node);
        CheckOutputsHaveGradients(node);
        GradientBuilder builder(*this, node);
        node.def().gradient(builder);
      });
    }
  }

  bool Wants(Value value) const { return slots_[SlotOf(value)].wanted; }

  void Add(Value value, Value term) {
    std::optional<Value>& sum = slots_[SlotOf(value)].dense;
    sum = sum ? value.graph().Apply("Add", {{"x", *sum}, {"y", term}}) : term;
  }

  void AddRows(Value value, Value rows, Value values) {
    slots_[SlotOf(value)].rows.push_back(rows);
    slots_[SlotOf(value)].row_values.push_back(values);
  }

  // The sum of the terms, once every user of the value has added its own. It is sparse only if all of them are.
  const Gradient& Total(Value value) {
    Slot& slot = slots_[SlotOf(value)];
    if (slot.total) return *slot.total;
    if (TrainableTable(value)) return slot.total.emplace(TableTotal(value, slot));
    if (slot.rows.empty()) return slot.total.emplace(Gradient{value, slot.dense ? *slot.dense : FilledLike(value, 0)});
    const Node merged = value.graph().Apply("MergeRows", {{"rows", slot.rows}, {"values", slot.row_values}});
    const Value rows = merged["distinct_rows"];
    const Value sums = merged["sums"];
    return slot.total.emplace(slot.dense ? Gradient{value, PlusRows(*slot.dense, rows, sums)}
                                         : Gradient{value, sums, rows});
  }

 private:
  struct Slot {
    bool wanted = false;  // It is a source, or is computed from one.
    std::optional<Value> dense;
    std::vector<Value> rows;
    std::vector<Value> row_values;
    std::optional<Gradient> total;

    bool ReachesLoss() const { return dense || !rows.empty(); }
  };

  static Gradient TableTotal(Value table, const Slot& slot) {
    Graph& graph = table.graph();
    if (slot.rows.empty()) {
      const auto [key_dtype, length] = *TrainableTable(table);
      return {table, graph.Constant(Tensor(DType::kFloat32, {0, length})), graph.Constant(Tensor(key_dtype, {0}))};
    }
    const Node merged = graph.Apply("MergeKeys", {{"keys", slot.rows}, {"values", slot.row_values}});
    return {table, merged["sums"], merged["distinct_keys"]};
  }

  bool LeadsToSource(const NodeData& node) const {
    return std::ranges::any_of(node.operands, [&](Value operand) { return Wants(operand); });
  }

  bool ReachesLoss(const NodeData& node) const {
    return std::ranges::any_of(std::span(slots_).subspan(node.first_slot, node.outputs.size()), &Slot::ReachesLoss);
  }

  void CheckOutputsHaveGradients(const NodeData& node) const {
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      const OutputDef& output = node.def().outputs[index];
      if (output.differentiable || !slots_[node.first_slot + index].ReachesLoss()) continue;
      throw Unimplemented("the loss depends on its output {}, which has no gradient", output.name);
    }
  }

  const GraphData& graph_;
  std::vector<Slot> slots_;  // Of the nodes that were there at the start.
};

}  // namespace graph

Value Gradient::Dense() const {
  if (graph::TrainableTable(source)) throw InvalidArgument("the gradient of a table has no dense form");
  return rows ? PlusRows(FilledLike(source, 0), *rows, values) : values;
}

std::vector<Gradient> Gradients(Value loss, const std::vector<Value>& sources) {
  graph::GraphData& graph = *graph::NodeOf(loss).graph;
  CheckFloat(loss, "loss");
  for (const Value source : sources) {
    graph.CheckOwns(graph::NodeOf(source));
    CheckSource(source);
  }
  std::vector<Gradient> gradients;
  graph.AllOrNothing([&] {
    graph::BackwardPass pass(graph, sources);
    pass.Propagate(loss);
    for (const Value source : sources) gradients.push_back(pass.Total(source));
  });
  return gradients;
}

GradientBuilder::GradientBuilder(graph::BackwardPass& pass, const graph::NodeData& node)
    : OpContext(*node.binding), pass_(&pass), node_(&node) {}

Graph& GradientBuilder::graph() const { return *node_->graph->owner; }

Attrs GradientBuilder::attrs() const { return graph::GraphAccess::MakeNode(*node_).attrs(); }

Value GradientBuilder::Input(std::string_view name, int64_t index) const {
  return node_->operands[binding().Operand(name, index)];
}

Value GradientBuilder::Output(std::string_view name) const { return graph::GraphAccess::MakeNode(*node_)[name]; }

std::vector<Argument<Value>> GradientBuilder::Inputs() const { return graph::GraphAccess::MakeNode(*node_).inputs(); }

Value GradientBuilder::OutputGradient(std::string_view name) { return pass_->Total(Output(name)).Dense(); }

bool GradientBuilder::Wants(std::string_view input, int64_t index) const {
  return Has(input) && pass_->Wants(Input(input, index));
}

void GradientBuilder::Accumulate(std::string_view input, Value gradient, int64_t index) {
  if (!Wants(input, index)) return;
  const Value value = Input(input, index);
  CheckTerm(value, gradient, value.shape());
  pass_->Add(value, gradient);
}

void GradientBuilder::AccumulateRows(std::string_view input, Value rows, Value values) {
  if (!Wants(input)) return;
  const Value value = Input(input);
  if (graph::TrainableTable(value)) return pass_->AddRows(value, rows, values);  // MergeKeys checks these.
  if (rows.dtype() != DType::kInt64 || !rows.shape().MayHaveRank(1)) {
    throw InvalidArgument("expected the gradient's rows for {} to be int64 [?], got {} {}", Quoted(value.name()),
                          rows.dtype(), rows.shape());
  }
  CheckTerm(value, values, Concat({rows.shape()[0]}, value.shape().Slice(1)));
  pass_->AddRows(value, rows, values);
}

}  // namespace walnut
