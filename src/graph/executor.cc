#include "graph/executor.h"

#include <algorithm>
#include <deque>

#include "core/format.h"
#include "graph/graph_data.h"

namespace walnut::graph {
namespace {

// A program has a few kinds of run. One that asks for something new each time must not gather plans for ever.
constexpr size_t kMaxPlans = 64;

// Where a value lies during a run.
using Cell = std::optional<Tensor>;

// Which nodes and slots a run needs.
struct Needs {
  Needs(const GraphData& graph, const std::vector<Value>& fetches, const std::vector<Node>& targets)
      : nodes(graph.nodes.size()), last_reader(graph.slots(), kUnread) {
    for (const Node target : targets) nodes[GraphAccess::NodeOf(target).position] = true;
    for (const Value fetch : fetches) Read(fetch, kFetched);
    for (int position = static_cast<int>(nodes.size()) - 1; position >= 0; --position) {
      if (!nodes[position]) continue;
      for (const Value operand : graph.nodes[position]->operands) Read(operand, position);
    }
  }

  void Read(Value value, int reader) {
    nodes[NodeOf(value).position] = true;
    if (last_reader[SlotOf(value)] == kUnread) last_reader[SlotOf(value)] = reader;
  }

  static constexpr int kUnread = -1;
  static constexpr int kFetched = -2;

  std::vector<bool> nodes;       // By position.
  std::vector<int> last_reader;  // By slot: a position, or one of the two above.
};

void CheckFeed(const Feed& feed) {
  const auto& [input, tensor] = feed;
  if (NodeOf(input).kind != NodeKind::kInput) {
    throw InvalidArgument("cannot feed {}: only what Graph::Input made can be fed", Quoted(input.name()));
  }
  if (tensor.dtype() != input.dtype() || !MayEqual(tensor.shape(), input.shape())) {
    throw InvalidArgument("expected the feed for {} to be {} {}, got {} {}", Quoted(input.name()), input.dtype(),
                          input.shape(), tensor.dtype(), tensor.shape());
  }
}

}  // namespace

// The needed operators in the graph's order, each wired to the cells of its operands.
class Plan {
 public:
  Plan(const GraphData& graph, const std::vector<Value>& fetches, const std::vector<Node>& targets, BufferPool& pool) {
    const Needs needs(graph, fetches, targets);
    std::vector<const Cell*> cells(graph.slots());
    std::vector<std::vector<Cell*>> dying(graph.nodes.size());
    for (const auto& node : graph.nodes) {
      if (!needs.nodes[node->position]) continue;
      if (node->kind != NodeKind::kOperator) {
        cells[node->first_slot] = node->kind == NodeKind::kInput ? &inputs_[node.get()] : &node->tensor;
        continue;
      }
      Step& step =
          steps_.emplace_back(Step{.invocation = {.binding = &*node->binding, .pool = &pool, .node = node.get()}});
      for (const Value operand : node->operands) step.operands.push_back(cells[SlotOf(operand)]);
      step.invocation.operands.resize(step.operands.size());
      step.invocation.outputs.resize(node->outputs.size());
      for (int output = 0; output < std::ssize(node->outputs); ++output) {
        const int reader = needs.last_reader[node->first_slot + output];
        const bool unread = reader == Needs::kUnread;
        step.invocation.wanted.push_back(node->binding->HasOutput(output) &&
                                         !(unread && node->def().outputs[output].optional));
        cells[node->first_slot + output] = &step.invocation.outputs[output];
        if (reader != Needs::kFetched) {
          dying[unread ? node->position : reader].push_back(&step.invocation.outputs[output]);
        }
      }
      step.dying = std::move(dying[node->position]);
    }
    for (const Value fetch : fetches) results_.push_back({cells[SlotOf(fetch)], DataOf(fetch).may_be_stored});
  }

  std::vector<Tensor> Run(const std::vector<Feed>& feeds) {
    const Cleanup cleanup{*this};
    Place(feeds);
    for (Step& step : steps_) {
      for (size_t index = 0; index < step.operands.size(); ++index) {
        step.invocation.operands[index] = &**step.operands[index];
      }
      step.invocation.binding->instance->Attributed([&] { step.invocation.Run(); });
      for (Cell* cell : step.dying) cell->reset();
    }
    std::vector<Tensor> tensors;
    tensors.reserve(results_.size());
    for (const auto& [cell, needs_copy] : results_) tensors.push_back(needs_copy ? (*cell)->Clone() : **cell);
    return tensors;
  }

 private:
  struct Step {
    Invocation invocation;
    std::vector<const Cell*> operands;
    std::vector<Cell*> dying;  // No later step reads these, so their memory goes back to the pool.
  };

  struct Result {
    const Cell* cell;
    bool needs_copy;
  };

  // However a run ends, the plan keeps none of its tensors.
  struct Cleanup {
    ~Cleanup() {
      for (auto& [node, cell] : plan.inputs_) cell.reset();
      for (Step& step : plan.steps_) std::ranges::fill(step.invocation.outputs, std::nullopt);
    }

    Plan& plan;
  };

  void Place(const std::vector<Feed>& feeds) {
    for (const Feed& feed : feeds) {
      const auto input = inputs_.find(&NodeOf(feed.input));
      if (input == inputs_.end()) continue;
      if (input->second) throw InvalidArgument("the input {} is fed twice", Quoted(feed.input.name()));
      input->second = feed.tensor;
    }
    for (const auto& [node, cell] : inputs_) {
      if (!cell) throw InvalidArgument("this run needs a feed for the input {}", Quoted(node->name));
    }
  }

  struct ByPosition {
    bool operator()(const NodeData* a, const NodeData* b) const { return a->position < b->position; }
  };

  // Cells are pointed at, so neither of these two may move its elements.
  std::map<const NodeData*, Cell, ByPosition> inputs_;
  std::deque<Step> steps_;
  std::vector<Result> results_;
};

Executor::Executor(const GraphData& graph) : graph_(graph) {}

Executor::~Executor() = default;

std::vector<Tensor> Executor::Run(const std::vector<Feed>& feeds, const std::vector<Value>& fetches,
                                  const std::vector<Node>& targets) {
  for (const Feed& feed : feeds) {
    graph_.CheckOwns(NodeOf(feed.input));
    CheckFeed(feed);
  }
  Plan& plan = PlanFor(fetches, targets);
  pool_.BeginRun();
  return plan.Run(feeds);
}

Plan& Executor::PlanFor(const std::vector<Value>& fetches, const std::vector<Node>& targets) {
  std::vector<int> key;
  key.reserve(fetches.size() + targets.size());
  for (const Value fetch : fetches) {
    graph_.CheckOwns(NodeOf(fetch));
    key.push_back(SlotOf(fetch));
  }
  for (const Node target : targets) {
    graph_.CheckOwns(GraphAccess::NodeOf(target));
    key.push_back(~GraphAccess::NodeOf(target).position);
  }
  if (const auto found = plans_.find(key); found != plans_.end()) return *found->second;
  if (plans_.size() == kMaxPlans) plans_.clear();
  return *plans_.emplace(std::move(key), std::make_unique<Plan>(graph_, fetches, targets, pool_)).first->second;
}

}  // namespace walnut::graph
