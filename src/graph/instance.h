// The steps from an operator's definition to a run, which Operator and Graph share. An Instance is a definition with
// attributes. A Binding adds the dtypes of the inputs, and an Invocation adds the tensors.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/function_ref.h"
#include "graph/buffer_pool.h"
#include "graph/schema.h"
#include "walnut/operator.h"

namespace walnut::graph {

class Instance {
 public:
  // Checks the attributes and fills in the defaults.
  Instance(const OpDef& def, const Attrs& attrs, std::string name);

  const OpDef& def() const { return *def_; }
  const std::string& name() const { return name_; }

  // Returns the attributes in the definition's order. One that has yet to be inferred is nullopt.
  const std::vector<std::optional<AttrValue>>& attrs() const { return attrs_; }

  // Returns the state that the kernel keeps between runs. The first call makes it, under a lock.
  void* State(const std::function<std::shared_ptr<void>()>& make);

  // Swaps `pool` with the instance's own. A direct call takes the pool at its start and puts it back at its end, so a
  // call that overlaps another gets an empty pool.
  BufferPool ExchangePool(BufferPool pool);

  // Calls `step`, and prefixes the message of any error with the names of the operator and the node.
  void Attributed(FunctionRef<void()> step) const;

 private:
  const OpDef* def_;
  std::string name_;
  std::vector<std::optional<AttrValue>> attrs_;
  std::mutex state_mutex_;
  std::shared_ptr<void> state_;
  BufferPool pool_;
};

// An instance together with the dtypes of its inputs. The tensors of all inputs, called operands, are numbered
// consecutively in the definition's order.
struct Binding {
  // Checks the dtypes, which are grouped by input, infers attributes and picks the kernel.
  Binding(Instance& bound, const std::vector<std::vector<DType>>& dtypes);

  const OpDef& def() const { return instance->def(); }
  int Count(int input) const { return first_operand[input + 1] - first_operand[input]; }
  int Operand(std::string_view input, int64_t index = 0) const;

  // Returns false for an output that is paired with an absent input.
  bool HasOutput(int output) const;

  Instance* instance;
  std::vector<int> first_operand;  // The first operand of each input, followed by the number of operands.
  std::vector<DType> operand_dtypes;
  std::vector<DType> output_dtypes;
  std::vector<AttrValue> attrs;
  const KernelDef* kernel = nullptr;
};

// Puts the arguments' items into `operands`, and binds the instance to them.
template <typename T>
Binding Bind(Instance& instance, const std::vector<Argument<T>>& arguments, std::vector<const T*>& operands) {
  const OpDef& def = instance.def();
  std::vector<const Argument<T>*> by_input(def.inputs.size());
  for (const Argument<T>& argument : arguments) {
    const Argument<T>*& place = by_input[InputIndex(def, argument.name)];
    if (place != nullptr) throw InvalidArgument("the input {} is given twice", argument.name);
    place = &argument;
  }
  std::vector<std::vector<DType>> dtypes(by_input.size());
  for (size_t input = 0; input < by_input.size(); ++input) {
    if (by_input[input] == nullptr) continue;
    for (const T& item : by_input[input]->items) {
      operands.push_back(&item);
      dtypes[input].push_back(item.dtype());
    }
  }
  return {instance, dtypes};
}

// Returns the shape of each output, from the definition's shape rule.
std::vector<Shape> InferShapes(const ShapeContext& context);

// One run of a bound operator on tensors. It borrows the binding, the pool and the operands.
struct Invocation {
  // Applies the shape rule, runs the kernel, and checks what it made. No output may be set yet.
  void Run();

  const Binding* binding = nullptr;
  BufferPool* pool = nullptr;
  const NodeData* node = nullptr;  // It is null in a direct call.
  std::vector<const Tensor*> operands;
  std::vector<bool> wanted;  // `wanted`, `shapes` and `outputs` have one element for each output.
  std::vector<Shape> shapes;
  std::vector<std::optional<Tensor>> outputs;
};

}  // namespace walnut::graph
