// The lookup operators against what TensorFlow was recorded doing.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "ops/harness/conformance.h"
#include "ops/harness/tensors.h"
#include "support/every_target.h"
#include "support/files.h"
#include "tables/elements.h"
#include "tables/vectors.h"
#include "walnut/table.h"

namespace walnut {
namespace {

using test::Case, test::Int, test::Ints, test::Step;

// Each row as text, in which the sign of zero shows and that of NaN does not.
std::vector<std::string> RowTexts(const Tensor& tensor, int64_t rows) {
  std::vector<std::string> texts(rows);
  tables::WithElementType(tensor.dtype(), [&]<typename T>(std::type_identity<T>) {
    for (int64_t i = 0; i < tensor.size(); ++i) {
      const T& element = tensor.Flat<T>()[i];
      std::ostringstream text;
      text << std::hexfloat << element;
      texts[i / (tensor.size() / rows)] += testing::PrintToString(text.str() == "-nan" ? "nan" : text.str());
    }
  });
  return texts;
}

// The rows of an export in sorted order, less those of reserved keys.
std::vector<std::string> Entries(const NamedTensors& exported, const std::vector<std::string>& reserved) {
  const int64_t rows = exported.at("keys").shape()[0];
  const std::vector<std::string> keys = RowTexts(exported.at("keys"), rows);
  const std::vector<std::string> values = RowTexts(exported.at("values"), rows);
  std::vector<std::string> entries;
  for (int64_t row = 0; row < rows; ++row) {
    if (std::ranges::count(reserved, keys[row]) == 0) entries.push_back(keys[row] + ": " + values[row]);
  }
  std::ranges::sort(entries);
  return entries;
}

// Plays one case from a clean state.
class Player {
 public:
  explicit Player(const Case& recorded) {
    ClearAllContainers();
    for (const auto& [name, contents] : recorded.files) folder_.Write(name, contents);
    for (size_t index = 0; index < recorded.steps.size(); ++index) {
      const Step& step = recorded.steps[index];
      SCOPED_TRACE(recorded.name + ", step " + std::to_string(index) + ", " + step.Text("op"));
      Play(step);
    }
    ClearAllContainers();
  }

 private:
  struct Creator {
    Operator op;
    Tensor handle;
    std::vector<std::string> reserved;
  };

  void Play(const Step& step) {
    NamedTensors outputs;
    try {
      outputs = Run(step);
    } catch (const Error& error) {
      EXPECT_EQ(Name(error.code()), step.Text("error")) << error.what();
      return;
    }
    ASSERT_EQ(step.Text("error"), "");
    for (const auto& [name, expected] : step.outputs.tensors) {
      if (step.Text("compare").empty()) {
        EXPECT_TRUE(test::Identical(outputs.at(name), expected)) << name;
      } else {
        ASSERT_EQ(outputs.at(name).dtype(), expected.dtype()) << name;
        ASSERT_EQ(outputs.at(name).shape(), expected.shape()) << name;
      }
    }
    if (step.Text("compare").empty()) return;
    std::vector<std::string> reserved;
    if (step.Text("compare") == "dense_buckets") {
      reserved = creators_.at(step.inputs.handles.at("table_handle")).reserved;
    }
    EXPECT_EQ(Entries(outputs, reserved), Entries(step.outputs.tensors, reserved));
  }

  NamedTensors Run(const Step& step) {
    NamedTensors inputs = step.inputs.tensors;
    for (const auto& [name, node] : step.inputs.handles) inputs.insert_or_assign(name, creators_.at(node).handle);
    if (inputs.contains("filename")) {
      inputs["filename"] = inputs["filename"].Clone();
      for (std::string& name : inputs["filename"].Flat<std::string>()) name = name.empty() ? "" : folder_ / name;
    }
    const std::string node = step.Text("node");
    const Operator op(step.Text("op"), step.attrs, node);
    NamedTensors outputs = op(test::Arguments(inputs));
    if (!node.empty()) {
      Creator creator{op, outputs.at("table_handle")};
      for (const auto& [name, key] : inputs) creator.reserved.push_back(RowTexts(key, 1)[0]);
      creators_.insert_or_assign(node, creator);
    }
    return outputs;
  }

  test::TempFolder folder_;
  std::map<std::string, Creator> creators_;
};

using LookupConformanceTest = test::EveryTarget;
WALNUT_ON_EVERY_TARGET(LookupConformanceTest);

TEST_P(LookupConformanceTest, EveryCasePasses) {
  const std::vector<Case> cases = test::LoadCases("lookup.json");
  EXPECT_EQ(cases.size(), 75);
  for (const Case& recorded : cases) Player{recorded};
}

TEST_P(LookupConformanceTest, DenseCasesPassWithoutADeletedKeyAndInVersionOne) {
  int played = 0;
  for (Case& recorded : test::LoadCases("lookup.json")) {
    if (!recorded.name.starts_with("dense") || !recorded.uses.empty()) continue;
    for (Step& step : recorded.steps) step.inputs.tensors.erase("deleted_key");
    const Player without_deleted_key(recorded);
    for (Step& step : recorded.steps) step.fields["op"] = step.Text("op").substr(0, step.Text("op").size() - 2);
    const Player first_version(recorded);
    ++played;
  }
  EXPECT_EQ(played, 14);
}

// What a step must do instead of what was recorded.
struct Correction {
  size_t step;
  NamedTensors outputs;
  std::string error;
};

std::map<std::string, std::vector<Correction>> Corrections() {
  const NamedTensors own_defaults = {{"values", Ints({10, -2, -3})}};
  return {
      {"failed_init_leaves_entries", {{3, {{"keys", Tensor::Vector<std::string>({"z"})}, {"values", Ints({9})}}}}},
      {"reinit_compares_only_counts", {{2, {}, "FailedPrecondition"}, {6}}},
      {"per_key_default_ignored", {{2, own_defaults}, {5, own_defaults}}},
      {"dense_partial_insert", {{2, {{"size", Int(0)}}}}},
      {"dense_duplicate_after_remove", {{4, {{"size", Int(1)}}}, {6, {{"values", Ints({-5})}}}}},
      {"dense_tombstones_fill_table", {{10, {{"values", Ints({-5})}}}}},
      {"dense_import_trusts_layout", {{3, {{"values", Ints({10, 20})}}}, {4, {}, "InvalidArgument"}}},
      {"dense_import_scalar", {{1, {}, "InvalidArgument"}}},
      {"dense_remove_scalar", {{2}, {3, {{"size", Int(0)}}}}},
      {"v1_dense_cannot_be_created", {{0}}},
      {"number_cut_at_nul_byte", {{1, {}, "InvalidArgument"}, {2, {}, "Aborted"}}},
      {"offset_added_to_int32_columns", {{2, {{"keys", Tensor::Vector({1})}, {"values", Tensor::Vector({2})}}}}},
  };
}

TEST_P(LookupConformanceTest, TensorFlowsDefectsAreAbsent) {
  std::vector<Case> defects = test::LoadCases("lookup.json", "upstream_defects");
  const auto corrections = Corrections();
  EXPECT_EQ(defects.size(), corrections.size());
  for (Case& defect : defects) {
    for (const Correction& correction : corrections.at(defect.name)) {
      defect.steps.at(correction.step).outputs.tensors = correction.outputs;
      defect.steps.at(correction.step).fields["error"] = correction.error;
    }
    Player{defect};
  }
}

}  // namespace
}  // namespace walnut
