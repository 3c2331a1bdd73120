// The translation of a graph into ONNX, one node at a time. A mapping is the function that translates one operator.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "formats/onnx_idioms.h"
#include "graph/graph_data.h"
#include "walnut/table.h"

namespace walnut::ops::onnx {

using formats::onnx::Builder;
using formats::onnx::Id;

// Says where the last level of a value's LoD comes from.
struct Grouping {
  const graph::NodeData* origin;  // An input, or a constant or variable that has a LoD.
  int64_t poolings = 0;           // How many of the origin's levels have been pooled away.
};

// A value of the graph as the ONNX model has it.
struct Translated {
  Id id;
  Shape shape;  // Its rank is always known.
  std::optional<Grouping> grouping;
};

// What has been translated so far.
struct Translation {
  // Returns the offsets of the sequences. For an input, the first call adds the model's input that takes them.
  Id Offsets(const Grouping& grouping);

  Builder onnx;
  std::map<int, Translated> values;  // By slot.
  std::map<std::pair<int, int64_t>, Id> offsets;
};

// What a mapping sees of its node. It notes which inputs and attributes the mapping asks for, so that none can be
// ignored by mistake.
class MappingContext {
 public:
  MappingContext(Translation& translation, const graph::NodeData& node) : translation_(translation), node_(node) {}

  Builder& onnx() { return translation_.onnx; }

  int64_t Count(std::string_view input) const { return std::ssize(node_.OperandsOf(input)); }
  bool Has(std::string_view input) const { return Count(input) > 0; }
  DType InputType(std::string_view input) const { return node_.OperandsOf(input)[0].dtype(); }
  const Shape& InputShape(std::string_view input, int64_t index = 0) const { return Operand(input, index).shape; }
  Id Input(std::string_view input, int64_t index = 0);

  // Returns the table that the input `table_handle` names now.
  Table InputTable();

  // Returns the offsets of the input's sequences.
  Id Offsets(std::string_view input);

  template <typename T>
  T Attr(const std::string& name) {
    used_.insert(name);
    return ShapeContext(node_).Attr<T>(name);
  }

  // Sets an output. Its shape and its grouping follow from the operator's definition, unless the mapping changes them.
  Translated& Set(std::string_view output, Id id);

  // Returns the grouping of one tensor of an input, for an output whose definition does not say where its LoD is from.
  std::optional<Grouping> GroupingOf(std::string_view input, int64_t index = 0) const {
    return Operand(input, index).grouping;
  }

  // Throws Unimplemented if the mapping ignored an input, or an attribute that is not at its default.
  void RequireAllUsed() const;

 private:
  const Translated& Operand(std::string_view input, int64_t index) const;
  Shape OutputShape(std::string_view output) const;

  Translation& translation_;
  const graph::NodeData& node_;
  std::set<std::string, std::less<>> used_;
};

using Mappings = std::map<std::string, void (*)(MappingContext&), std::less<>>;

// Each of these has the mappings of a family, by the operators' names.
Mappings TensorMappings();
Mappings LayerMappings();
Mappings PoolingMappings();
Mappings RnnMappings();
Mappings TableMappings();

}  // namespace walnut::ops::onnx
