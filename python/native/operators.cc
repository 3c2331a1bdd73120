// The registry, single operators and the graph.
#include <algorithm>
#include <variant>

#include "binding.h"
#include "walnut/onnx.h"
#include "walnut/op_docs.h"
#include "walnut/training.h"

namespace walnut::python {
namespace {

template <typename T>
using Named = std::vector<std::tuple<std::string, T>>;

AttrValue ToAttr(nb::handle value) {
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::int_>(value)) return nb::cast<int64_t>(value);
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  if (value.is_none() || nb::isinstance<nb::list>(value)) return ToShape(nb::cast<Sizes>(value));
  return ToText(value);
}

Attrs ToAttrs(const nb::dict& given) {
  Attrs attrs;
  for (const auto [name, value] : given) attrs.emplace(ToText(name), ToAttr(value));
  return attrs;
}

struct AttrToPython {
  nb::object operator()(DType dtype) const { return ToStr(Name(dtype)); }
  nb::object operator()(const std::string& text) const { return ToStr(text); }
  nb::object operator()(const Shape& shape) const {
    if (!shape.has_rank()) return nb::none();
    return nb::tuple(nb::cast(ToSizes(shape)));
  }
  nb::object operator()(const auto& plain) const { return nb::cast(plain); }
};

std::vector<std::string_view> NamesOf(const std::vector<DType>& dtypes) {
  std::vector<std::string_view> names(dtypes.size());
  std::ranges::transform(dtypes, names.begin(), [](DType dtype) { return Name(dtype); });
  return names;
}

void BindRegistry(nb::module_& module) {
  nb::enum_<Arity>(module, "Arity")
      .value("ONE", Arity::kOne)
      .value("OPTIONAL", Arity::kOptional)
      .value("LIST", Arity::kList);
  nb::enum_<AttrType>(module, "AttrType")
      .value("BOOL", AttrType::kBool)
      .value("INT", AttrType::kInt)
      .value("FLOAT", AttrType::kFloat)
      .value("STRING", AttrType::kString)
      .value("DTYPE", AttrType::kDType)
      .value("SHAPE", AttrType::kShape);
  nb::class_<TypeRule>(module, "TypeRule")
      .def_prop_ro("allowed", [](const TypeRule& rule) { return NamesOf(rule.allowed); })
      .def_ro("attr", &TypeRule::attr);
  nb::class_<InputDef>(module, "InputDef")
      .def_ro("name", &InputDef::name)
      .def_ro("doc", &InputDef::doc)
      .def_ro("type", &InputDef::type)
      .def_ro("arity", &InputDef::arity)
      .def_ro("updated", &InputDef::updated);
  nb::class_<OutputDef>(module, "OutputDef")
      .def_ro("name", &OutputDef::name)
      .def_ro("doc", &OutputDef::doc)
      .def_ro("type", &OutputDef::type)
      .def_ro("paired_with", &OutputDef::paired_with)
      .def_ro("shares", &OutputDef::shares);
  nb::class_<AttrDef>(module, "AttrDef")
      .def_ro("name", &AttrDef::name)
      .def_ro("doc", &AttrDef::doc)
      .def_ro("type", &AttrDef::type)
      .def_ro("inferred", &AttrDef::inferred)
      .def_prop_ro("default", [](const AttrDef& attr) {
        return attr.default_value ? std::visit(AttrToPython(), *attr.default_value) : nb::none();
      });
  nb::class_<OpDef>(module, "OpDef")
      .def_ro("name", &OpDef::name)
      .def_ro("doc", &OpDef::doc)
      .def_ro("inputs", &OpDef::inputs)
      .def_ro("outputs", &OpDef::outputs)
      .def_ro("attrs", &OpDef::attrs)
      .def("describe", DescribeOp);
  module.def("find_op", FindOp, nb::rv_policy::reference);
  module.def("all_ops", AllOps, nb::rv_policy::reference);
}

Named<Array> CallOperator(const Operator& op, const Named<std::vector<Array>>& inputs,
                          const std::optional<std::vector<std::string>>& wanted) {
  std::vector<Argument<Tensor>> arguments;
  for (const auto& [name, arrays] : inputs) {
    Argument<Tensor>& argument = arguments.emplace_back(name, std::vector<Tensor>());
    for (const Array& array : arrays) argument.items.push_back(ToTensor(array));
  }
  Named<Array> outputs;
  for (auto& [name, tensor] : WithoutGil([&] { return wanted ? op(arguments, *wanted) : op(arguments); })) {
    outputs.emplace_back(name, ToArray(std::move(tensor)));
  }
  return outputs;
}

// Returns nullopt unless the value is one of Python's own, of exactly the attribute's type.
std::optional<AttrValue> ToAttrIfPlain(AttrType type, nb::handle value) {
  PyObject* object = value.ptr();
  int64_t integer = 0;
  if (type == AttrType::kBool && PyBool_Check(object)) return object == Py_True;
  if (type == AttrType::kInt && PyLong_CheckExact(object) && nb::try_cast(value, integer)) return integer;
  if (type == AttrType::kFloat && PyFloat_CheckExact(object)) return PyFloat_AS_DOUBLE(object);
  if (type == AttrType::kString && PyUnicode_CheckExact(object) && PyUnicode_IS_ASCII(object)) return ToText(value);
  return std::nullopt;
}

// Runs an operator once, and returns what its function in walnut.ops does. `inputs` and `attrs` hold that function's
// arguments, in the definition's order. The package must see to lists, and to whatever shares or updates an input.
nb::object InvokeIfPlain(std::string_view type, const nb::dict& inputs, const nb::dict& attrs) {
  const OpDef& def = FindOp(type);
  const auto shares = [](const OutputDef& output) { return !output.shares.empty(); };
  if (def.inputs.empty() || def.outputs.empty() || std::ranges::any_of(def.outputs, shares)) return nb::none();

  std::vector<Argument<Tensor>> arguments;
  arguments.reserve(def.inputs.size());
  for (size_t index = 0; const auto [name, array] : inputs) {
    const InputDef& input = def.inputs.at(index++);
    if (array.is_none()) continue;
    std::optional<Tensor> tensor = WrapIfPlain(array);
    if (!tensor || input.arity == Arity::kList || input.updated) return nb::none();
    arguments.emplace_back(input.name, std::move(*tensor));
  }
  Attrs settings;
  for (size_t index = 0; const auto [name, given] : attrs) {
    while (def.attrs.at(index).inferred) ++index;
    const AttrDef& attr = def.attrs[index++];
    std::optional<AttrValue> value = ToAttrIfPlain(attr.type, given);
    if (!value) return nb::none();
    settings.emplace(attr.name, std::move(*value));
  }

  NamedTensors tensors = WithoutGil([&] { return Operator(type, settings)(arguments); });
  const auto result = [&](const OutputDef& output) -> nb::object {
    const auto found = tensors.find(output.name);
    if (found == tensors.end()) return nb::none();
    return ToArray(std::move(found->second));
  };
  if (def.outputs.size() == 1) return result(def.outputs[0]);
  nb::list results;
  for (const OutputDef& output : def.outputs) results.append(result(output));
  return nb::tuple(results);
}

Node Apply(Graph& graph, std::string_view type, const Named<std::vector<Value>>& inputs, const nb::dict& attrs,
           const std::string& name) {
  std::vector<Argument<Value>> arguments;
  for (const auto& [input, values] : inputs) arguments.emplace_back(input, values);
  return graph.Apply(type, arguments, ToAttrs(attrs), name);
}

Named<std::vector<Value>> InputsOf(const Node& node) {
  Named<std::vector<Value>> inputs;
  for (const auto& [name, values] : node.inputs()) inputs.emplace_back(name, values);
  return inputs;
}

Named<nb::object> AttrsOf(const Node& node) {
  Named<nb::object> attrs;
  for (const auto& [name, value] : node.attrs()) attrs.emplace_back(name, std::visit(AttrToPython(), value));
  return attrs;
}

nb::bytes GraphToBytes(Graph& graph) {
  const std::string bytes = WithoutGil([&] { return graph.ToBytes(); });
  return nb::bytes(bytes.data(), bytes.size());
}

Graph GraphFromBytes(const nb::bytes& bytes) {
  return WithoutGil([view = std::string_view(bytes.c_str(), bytes.size())] { return Graph::FromBytes(view); });
}

void ExportGraph(const nb::bytes& file, const Named<Value>& given) {
  std::vector<std::pair<std::string, Value>> outputs;
  outputs.reserve(given.size());
  for (const auto& [name, value] : given) outputs.emplace_back(name, value);
  WithoutGil([&, path = ToText(file)] { ExportOnnx(path, outputs); });
}

std::vector<Array> Run(Graph& graph, const std::vector<std::tuple<Value, Array>>& given,
                       const std::vector<Value>& fetches, const std::vector<Node>& targets) {
  std::vector<Feed> feeds;
  feeds.reserve(given.size());
  for (const auto& [input, array] : given) feeds.push_back({input, ToTensor(array)});
  std::vector<Array> arrays;
  for (Tensor& tensor : WithoutGil([&] { return graph.Run(feeds, fetches, targets); })) {
    arrays.push_back(ToArray(std::move(tensor)));
  }
  return arrays;
}

}  // namespace

void BindOperators(nb::module_& module) {
  BindRegistry(module);
  nb::class_<ResourceHandle>(module, "Handle", "Where a V2 operator finds a table.", nb::is_weak_referenceable())
      .def_prop_ro("container", [](const ResourceHandle& handle) { return ToStr(handle.container); })
      .def_prop_ro("name", [](const ResourceHandle& handle) { return ToStr(handle.name); });
  nb::class_<Operator>(module, "Operator")
      .def("__init__", [](Operator* self, std::string_view type, const nb::dict& attrs,
                          const std::string& name) { new (self) Operator(type, ToAttrs(attrs), name); })
      .def_prop_ro("name", &Operator::name)
      .def("call", CallOperator, nb::arg("inputs"), nb::arg("outputs").none());
  module.def("invoke_if_plain", InvokeIfPlain);
}

// The package keeps a graph alive for its values and nodes, and lets one thread at a time use it.
void BindGraph(nb::module_& module) {
  nb::class_<Value>(module, "Value")
      .def_prop_ro("name", &Value::name)
      .def_prop_ro("dtype", [](const Value& value) { return Name(value.dtype()); })
      .def_prop_ro("shape", [](const Value& value) { return ToSizes(value.shape()); })
      .def("equals", [](const Value& value, const Value& other) { return value == other; });
  nb::class_<Node>(module, "Node")
      .def_prop_ro("name", &Node::name)
      .def_prop_ro("type", [](const Node& node) { return node.def().name; })
      .def("inputs", InputsOf)
      .def("attrs", AttrsOf)
      .def("outputs", &Node::outputs)
      .def("output", &Node::operator[]);
  nb::class_<Gradient>(module, "Gradient")
      .def_ro("source", &Gradient::source)
      .def_ro("values", &Gradient::values)
      .def_ro("rows", &Gradient::rows)
      .def("dense", &Gradient::Dense);
  nb::class_<Graph>(module, "Graph")
      .def(nb::init<>())
      .def(
          "input",
          [](Graph& graph, const std::string& name, std::string_view dtype, const Sizes& shape) {
            return graph.Input(name, ParseDType(dtype), ToShape(shape));
          },
          nb::arg("name"), nb::arg("dtype"), nb::arg("shape").none())
      .def("constant", [](Graph& graph, const Array& array,
                          const std::string& name) { return graph.Constant(ToTensor(array), name); })
      .def("variable", [](Graph& graph, const std::string& name,
                          const Array& initial) { return graph.Variable(name, ToTensor(initial)); })
      .def("apply", Apply)
      .def("variables", &Graph::variables)
      .def("inputs", &Graph::inputs)
      .def("constants", &Graph::constants)
      .def("nodes", &Graph::nodes)
      .def("trainable", &Graph::trainable)
      .def("find_value", &Graph::FindValue)
      .def("find_node", &Graph::FindNode)
      .def("embedding_table", [](Graph& graph, const std::string& name, std::string_view key_dtype,
                                 int64_t length) { return EmbeddingTable(graph, name, ParseDType(key_dtype), length); })
      .def("run", Run)
      .def("save_whole",
           [](Graph& graph, const nb::bytes& file) { WithoutGil([&, path = ToText(file)] { graph.SaveWhole(path); }); })
      .def_static("load",
                  [](const nb::bytes& file) { return WithoutGil([path = ToText(file)] { return Graph::Load(path); }); })
      .def("to_bytes", GraphToBytes)
      .def_static("from_bytes", GraphFromBytes)
      .def("save",
           [](Graph& graph, const nb::bytes& file) { WithoutGil([&, path = ToText(file)] { graph.Save(path); }); })
      .def("restore",
           [](Graph& graph, const nb::bytes& file) { WithoutGil([&, path = ToText(file)] { graph.Restore(path); }); })
      .def("to_dot", [](const Graph& graph) { return ToStr(graph.ToDot()); });
  module.def("export_onnx", ExportGraph);
  module.def("gradients", Gradients);
  module.def("sgd", nb::overload_cast<const std::vector<Gradient>&, Value>(Sgd));
  module.def("adam", [](const std::vector<Gradient>& gradients, Value learning_rate, double beta1, double beta2,
                        double epsilon) { return Adam(gradients, learning_rate, {beta1, beta2, epsilon}); });
}

}  // namespace walnut::python
