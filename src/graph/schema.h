// Looks up and checks the inputs, outputs and attributes in an operator's definition.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/errors.h"
#include "walnut/op_def.h"

namespace walnut::graph {

// Returns `text(item)` for each item, with `separator` between them.
template <typename Items, typename Text>
std::string Join(const Items& items, const Text& text, std::string_view separator = ", ") {
  std::string joined;
  std::string_view before;
  for (const auto& item : items) {
    joined.append(before).append(text(item));
    before = separator;
  }
  return joined;
}

// Returns the position of the input, output or attribute with this name, or throws InvalidArgument. `kind` says which
// of the three it is, for the message.
template <typename Def>
int IndexOf(const std::vector<Def>& defs, std::string_view name, std::string_view kind) {
  for (size_t index = 0; index < defs.size(); ++index) {
    if (defs[index].name == name) return static_cast<int>(index);
  }
  const std::string known = Join(defs, [](const Def& def) { return def.name; });
  throw InvalidArgument("there is no {} {}; the {}s are: {}", kind, Quoted(name), kind, defs.empty() ? "none" : known);
}

inline int InputIndex(const OpDef& def, std::string_view name) { return IndexOf(def.inputs, name, "input"); }
inline int OutputIndex(const OpDef& def, std::string_view name) { return IndexOf(def.outputs, name, "output"); }
inline int AttrIndex(const OpDef& def, std::string_view name) { return IndexOf(def.attrs, name, "attribute"); }

// Returns "bool", "int", "float", "string", "dtype" or "shape".
std::string_view TypeName(AttrType type);

// Returns `value` converted to the attribute's type. Throws InvalidArgument if it has the wrong type or is not allowed.
AttrValue CheckedAttr(const AttrDef& attr, AttrValue value);

// Throws InvalidArgument if the definition contradicts itself.
void CheckDefinition(const OpDef& def);

}  // namespace walnut::graph
