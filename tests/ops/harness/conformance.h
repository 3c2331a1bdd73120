// Reads the vectors in tests/conformance/, which were recorded from the original implementations.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "walnut/op_context.h"

namespace walnut::test {

// The members of a JSON object, by kind.
struct Record {
  // Empty if there is no such member.
  std::string Text(std::string_view name) const;
  double Number(std::string_view name) const;

  Attrs fields;                                // Booleans, numbers, strings, and lists of sizes as shapes.
  NamedTensors tensors;                        // Those that are {dtype, shape, data}.
  std::map<std::string, std::string> handles;  // Those that have {handle: node}, as that node's name.
};

// Its own members are such as `op`, `node`, `error` and `compare`, or an RNN's `input` and `output`.
struct Step : Record {
  Attrs attrs;
  Record inputs;
  Record outputs;
};

struct Case : Record {
  std::string name;
  std::vector<std::string> uses;
  std::map<std::string, std::string> files;
  std::vector<Step> steps;
};

// `file` is such as "wals.json".
std::vector<Case> LoadCases(std::string_view file, std::string_view section = "cases");

}  // namespace walnut::test
