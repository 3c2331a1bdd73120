#include <gmock/gmock.h>

#include "io/file_bytes.h"
#include "io/safetensors.h"
#include "support/errors.h"
#include "support/files.h"
#include "walnut/table.h"
#include "walnut/training.h"

namespace walnut {
namespace {

using test::Fails;
using test::kInvalid;
using testing::ElementsAre;

constexpr io::FileFormat kFormat = {"walnut checkpoint", 1};

const std::string kOddText("a\0/\xff%", 5);

// A variable and a table of each kind, with awkward names and keys.
class Program {
 public:
  explicit Program(const Shape& weight_shape = {2}, const Shape& last_value_shape = {1}) {
    weights_.push_back(graph.Variable(kOddText, Tensor(DType::kFloat32, weight_shape)));
    const Value empty_key = graph.Constant(Tensor::Scalar<std::string>("empty"));
    AddTable("MutableHashTable", "plain", {});
    AddTable("MutableDenseHashTable", "plain/keys", {{"initial_num_buckets", 4}}, {{"empty_key", empty_key}});
    AddTable("MutableHashTableOfTensors", kOddText + '2', {{"value_shape", last_value_shape}});
  }

  // Sets the variable to `number`, and maps `key` to it in every table.
  void Put(const std::string& key, float number) {
    Tensor filled(DType::kFloat32, weights_[0].shape());
    std::ranges::fill(filled.Flat<float>(), number);
    graph.Run({}, {}, {Assign(weights_[0], graph.Constant(filled))});
    for (Table& table : tables_) {
      Tensor values(DType::kFloat32, Concat({1}, table.value_shape()));
      std::ranges::fill(values.Flat<float>(), number);
      table.Insert(Tensor::Vector({key}), values);
    }
  }

  // The variable's number, and that of `key` in each table, or 0.
  std::vector<float> Get(const std::string& key) {
    std::vector<float> numbers = {graph.Run({}, weights_)[0].Flat<float>()[0]};
    for (const Table& table : tables_) {
      numbers.push_back(
          table.Find(Tensor::Vector({key}), Tensor(DType::kFloat32, table.value_shape())).Flat<float>()[0]);
    }
    return numbers;
  }

  Table AddTable(const std::string& type, const std::string& name, Attrs attrs,
                 const std::vector<Argument<Value>>& inputs = {}) {
    attrs.insert({{"key_dtype", "string"}, {"value_dtype", "float32"}});
    const Tensor handle = graph.Run({}, {graph.Apply(type, inputs, attrs, name)})[0];
    Table table = FindTable(handle.Flat<std::string>()[1]);
    if (type != "HashTable") tables_.push_back(table);
    return table;
  }

  Graph graph;

 private:
  std::vector<Value> weights_;
  std::vector<Table> tables_;
};

class CheckpointTest : public testing::Test {
 protected:
  CheckpointTest() {
    saved.Put(kOddText, 1);
    saved.Put("", 2);
    saved.graph.Save(file);
  }

  // Whether restoring `path` fails in this way, and leaves every part of the program as it was.
  static testing::AssertionResult Refuses(Program program, const std::filesystem::path& path, ErrorCode code,
                                          std::initializer_list<std::string_view> phrases = {}) {
    program.Put("mine", 9);
    testing::AssertionResult result = Fails([&] { program.graph.Restore(path); }, code, phrases);
    EXPECT_THAT(program.Get("mine"), ElementsAre(9, 9, 9, 9));
    EXPECT_THAT(program.Get(kOddText), ElementsAre(9, 0, 0, 0));
    return result;
  }

  const test::TempFolder folder;
  const std::filesystem::path file = folder / "checkpoint";
  Program saved;
};

TEST_F(CheckpointTest, ReplacesVariablesAndTables) {
  Program program;
  program.Put("mine", 9);
  program.graph.Restore(file);
  EXPECT_THAT(program.Get(kOddText), ElementsAre(2, 1, 1, 1));
  EXPECT_THAT(program.Get(""), ElementsAre(2, 2, 2, 2));
  EXPECT_THAT(program.Get("mine"), ElementsAre(2, 0, 0, 0));
}

TEST_F(CheckpointTest, KeepsWhetherAStaticTableIsFilled) {
  Table table = saved.AddTable("HashTable", "static", {});
  saved.graph.Save(folder / "empty");
  table.Initialize(Tensor::Vector<std::string>({"oak"}), Tensor::Vector<float>({4}));
  saved.graph.Save(folder / "filled");
  saved.graph.Restore(folder / "empty");
  EXPECT_FALSE(table.initialized());
  saved.graph.Restore(folder / "filled");
  EXPECT_EQ(table.Find(Tensor::Scalar<std::string>("oak"), Tensor::Scalar(0.0F)).Item<float>(), 4);
  EXPECT_NO_THROW(Program().graph.Restore(folder / "filled")) << "entries that the graph lacks are ignored";
}

TEST_F(CheckpointTest, AFailedRestoreChangesNothing) {
  EXPECT_TRUE(Refuses(Program({3}), file, kInvalid, {"float32 [3] in the graph, but float32 [2]"}));
  EXPECT_TRUE(Refuses(Program({2}, {5}), file, kInvalid, {"MutableHashTableOfTensors"}));
  Program more_variables, more_tables;
  more_variables.graph.Variable("new", Tensor());
  EXPECT_TRUE(Refuses(std::move(more_variables), file, ErrorCode::kNotFound, {"no variable named \"new\""}));
  more_tables.AddTable("HashTable", "new", {});
  EXPECT_TRUE(Refuses(std::move(more_tables), file, ErrorCode::kNotFound, {"no HashTable named \"new\""}));

  std::string bytes = test::Contents(file);
  EXPECT_TRUE(Refuses(Program(), folder / "absent", ErrorCode::kNotFound));
  EXPECT_TRUE(Refuses(Program(), folder.Write("cut", bytes.substr(0, bytes.size() - 1)), ErrorCode::kDataLoss));
  bytes[bytes.size() / 2] ^= 1;
  EXPECT_TRUE(Refuses(Program(), folder.Write("altered", bytes), ErrorCode::kDataLoss));
}

TEST_F(CheckpointTest, ADenseTableNeedsTheReservedKeysThatItWasSavedWith) {
  const std::vector<std::vector<Tensor>> choices = {{Tensor::Scalar(0)},
                                                    {Tensor::Scalar(1)},
                                                    {Tensor::Scalar(0), Tensor::Scalar(1)},
                                                    {Tensor::Scalar(1), Tensor::Scalar(0)},
                                                    {Tensor::Scalar(0), Tensor::Scalar(2)},
                                                    {Tensor::Vector({0})},
                                                    {Tensor::Vector({0, 1})},
                                                    {Tensor::Vector({0, 2})}};
  const auto with = [](const std::vector<Tensor>& reserved) {
    Graph graph;
    std::vector<Argument<Value>> inputs = {{"empty_key", graph.Constant(reserved[0])}};
    if (reserved.size() > 1) inputs.emplace_back("deleted_key", graph.Constant(reserved[1]));
    graph.Apply("MutableDenseHashTableV2", inputs,
                {{"key_dtype", "int32"}, {"value_dtype", "bool"}, {"initial_num_buckets", 4}}, "table");
    return graph;
  };
  for (const auto& before : choices) {
    with(before).Save(file);
    EXPECT_NO_THROW(with(before).Restore(file));
    for (const auto& after : choices) {
      if (&after == &before) continue;
      EXPECT_TRUE(Fails([&] { with(after).Restore(file); }, ErrorCode::kInvalidArgument, {"empty_key"}));
    }
  }
}

TEST_F(CheckpointTest, HasTheDocumentedLayout) {
  const io::SafetensorsReader reader(io::CopyOfFile(file), kFormat, "checkpoint");
  EXPECT_THAT(reader.Array<float>("variables/a%00/%FF%25").span(), ElementsAre(2, 2));
  EXPECT_EQ(reader.Get("resources/plain%2Fkeys"), "MutableDenseHashTable");
  EXPECT_THAT(reader.Array<int64_t>("resources/plain/keys").span(), testing::UnorderedElementsAre(0, 5));
  EXPECT_THAT(reader.Array<float>("resources/plain/values").span(), testing::UnorderedElementsAre(1, 2));
  EXPECT_EQ(reader.Find("text/resources/plain/keys").bytes, kOddText);
  EXPECT_EQ(reader.Find("text/resources/plain%2Fkeys/reserved_keys").bytes, "empty");
}

TEST_F(CheckpointTest, RefusesContentsThatNoGraphWrites) {
  io::SafetensorsWriter writer(kFormat);
  const int64_t lengths[] = {4};
  writer.Add("variables/flag", {"BOOL", {}, "\2"});
  writer.Set("resources/table", "MutableHashTable");
  writer.Add<int64_t>("resources/table/keys", lengths);
  writer.Add<char>("text/resources/table/keys", std::string_view("oak"));
  writer.Save(file);
  Graph flagged, tabled;
  flagged.Variable("flag", Tensor::Scalar(true));
  EXPECT_TRUE(Fails([&] { flagged.Restore(file); }, ErrorCode::kDataLoss, {"neither 0 nor 1"}));
  tabled.Apply("MutableHashTable", {}, {{"key_dtype", "string"}, {"value_dtype", "bool"}}, "table");
  EXPECT_TRUE(Fails([&] { tabled.Restore(file); }, ErrorCode::kDataLoss, {"runs past its text"}));
}

TEST_F(CheckpointTest, TrainingResumesToTheSameResult) {
  const auto train = [&](int steps, bool resume) {
    Graph graph;
    const Value w = graph.Variable("w", Tensor::Vector({1.0, -2.0}));
    const std::vector<Node> step = Adam(Gradients(w * w, {w}), 0.1);
    if (resume) graph.Restore(file);
    for (int count = 0; count < steps; ++count) graph.Run({}, {}, step);
    graph.Save(file);
    return test::Contents(file);
  };
  const std::string straight = train(5, false);
  EXPECT_NE(train(2, false), straight);
  EXPECT_EQ(train(3, true), straight);
}

}  // namespace
}  // namespace walnut
