#include "walnut/operator.h"

#include "graph/instance.h"

namespace walnut {
namespace {

// By output. Null `requested` asks for all that there are.
std::vector<bool> WantedOutputs(const graph::Binding& binding, const std::vector<std::string>* requested) {
  const OpDef& def = binding.def();
  std::vector<bool> wanted(def.outputs.size());
  if (requested != nullptr) {
    for (const std::string& name : *requested) wanted[graph::OutputIndex(def, name)] = true;
  }
  for (int index = 0; index < std::ssize(wanted); ++index) {
    const OutputDef& output = def.outputs[index];
    if (requested == nullptr) {
      wanted[index] = binding.HasOutput(index);
    } else if (!output.paired_with.empty() && wanted[index] != binding.HasOutput(index)) {
      throw InvalidArgument("the output {} must be requested exactly when {} is given", output.name,
                            output.paired_with);
    } else if (output.paired_with.empty() && !output.optional && !wanted[index]) {
      throw InvalidArgument("the output {} is not optional, so it must be requested", output.name);
    }
  }
  return wanted;
}

NamedTensors CallOnce(graph::Instance& instance, const std::vector<Argument<Tensor>>& inputs,
                      const std::vector<std::string>* requested) {
  NamedTensors outputs;
  graph::BufferPool pool = instance.ExchangePool({});
  pool.BeginRun();
  instance.Attributed([&] {
    graph::Invocation invocation{.pool = &pool};
    const graph::Binding binding = graph::Bind(instance, inputs, invocation.operands);
    invocation.binding = &binding;
    invocation.wanted = WantedOutputs(binding, requested);
    invocation.Run();
    for (size_t index = 0; index < invocation.outputs.size(); ++index) {
      if (invocation.wanted[index]) {
        outputs.emplace(instance.def().outputs[index].name, std::move(*invocation.outputs[index]));
      }
    }
  });
  instance.ExchangePool(std::move(pool));
  return outputs;
}

}  // namespace

Operator::Operator(std::string_view type, const Attrs& attrs, std::string name)
    : instance_(
          std::make_shared<graph::Instance>(FindOp(type), attrs, name.empty() ? std::string(type) : std::move(name))) {}

const OpDef& Operator::def() const { return instance_->def(); }

const std::string& Operator::name() const { return instance_->name(); }

NamedTensors Operator::operator()(const std::vector<Argument<Tensor>>& inputs) const {
  return CallOnce(*instance_, inputs, nullptr);
}

NamedTensors Operator::operator()(const std::vector<Argument<Tensor>>& inputs,
                                  const std::vector<std::string>& outputs) const {
  return CallOnce(*instance_, inputs, &outputs);
}

}  // namespace walnut
