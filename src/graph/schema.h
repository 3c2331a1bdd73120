// Looking things up in a definition.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/errors.h"
#include "walnut/op_def.h"

namespace walnut::graph {

// The items' texts with `separator` between them.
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

// The position of the input, output or attribute with this name. `kind` says which, for the error.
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

// "bool", "int", "float", "string", "dtype" or "shape".
std::string_view TypeName(AttrType type);

// `value` in the attribute's own type. Throws InvalidArgument if it has another, or is not allowed.
AttrValue CheckedAttr(const AttrDef& attr, AttrValue value);

// Throws InvalidArgument if the definition contradicts itself.
void CheckDefinition(const OpDef& def);

}  // namespace walnut::graph
