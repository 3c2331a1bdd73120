// The kinds of model that Walnut comes with. Each has a folder of its own here.
#pragma once

#include <vector>

#include "models/kind.h"

namespace walnut::models {

const KindDef& WalsKind();
const KindDef& RatingsKind();
const KindDef& BlendKind();
const KindDef& NeighboursKind();
const KindDef& SequenceKind();
const KindDef& PopularKind();

// The first is the default, and help lists them in this order.
inline std::vector<const KindDef*> BuiltinKinds() {
  return {&WalsKind(), &RatingsKind(), &BlendKind(), &NeighboursKind(), &SequenceKind(), &PopularKind()};
}

}  // namespace walnut::models
