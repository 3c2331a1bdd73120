#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string_view>
#include <vector>

#include "walnut/graph.h"

namespace walnut::test {

// Whether the derived backward pass of `build` agrees with central differences, for every element of every float input.
// `build` gets a graph input for each of `inputs`, which are fed with their LoD, and its result is weighted at random
// to make the loss. In float32, keep the inputs near 1 in size and 0.01 away from any kink.
testing::AssertionResult GradientsMatch(const std::function<Value(Graph&, const std::vector<Value>&)>& build,
                                        const std::vector<Tensor>& inputs);

// The same for one output of one operator.
testing::AssertionResult GradientsMatch(std::string_view type, const NamedTensors& inputs, std::string_view output,
                                        const Attrs& attrs = {});

}  // namespace walnut::test
