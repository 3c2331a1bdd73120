#include "walnut/tensor.h"

#include <gmock/gmock.h>

#include <array>

#include "support/errors.h"

namespace walnut {
namespace {

using test::Fails;
using test::kInvalid;
using testing::ElementsAre;

TEST(DType, NamesGoBothWays) {
  for (const char* name : {"bool", "int8", "int32", "int64", "float32", "float64", "string", "resource"}) {
    EXPECT_EQ(Name(ParseDType(name)), name);
  }
  EXPECT_TRUE(Fails([] { ParseDType("float"); }, kInvalid, {"\"float\"", "float32"}));
}

TEST(Shape, UnknownPartsMatchAnything) {
  EXPECT_TRUE(MayEqual(Shape{kUnknown, 3}, Shape{2, 3}));
  EXPECT_TRUE(MayEqual(Shape::Unknown(), Shape{}));
  EXPECT_FALSE(MayEqual(Shape{kUnknown, 3}, Shape{2, 4}));
  EXPECT_FALSE(MayEqual(Shape{kUnknown}, Shape{}));
  EXPECT_EQ(Merge({kUnknown, 3}, {2, kUnknown}), (Shape{2, 3}));
  EXPECT_EQ(Merge({kUnknown, 3}, Shape::Unknown()).ToString(), "[?,3]");
  EXPECT_EQ(Concat({2}, Shape::Unknown()).ToString(), "[...]");
  EXPECT_EQ(Shape::Unknown()[5], kUnknown);
  EXPECT_EQ((Shape{kUnknown, 3}).ElementCount(), kUnknown);
  EXPECT_EQ((Shape{kUnknown, 0}).ElementCount(), 0);
  EXPECT_EQ((Shape{2, 3, 4}).Slice(1), (Shape{3, 4}));
  EXPECT_TRUE(Fails([] { (void)Shape{2}[1]; }, kInvalid, {"[2]", "axis 1"}));
  EXPECT_TRUE(Fails([] { Shape{-2}; }, kInvalid, {"-2"}));
}

TEST(Tensor, CopiesShareAndClonesDoNot) {
  Tensor tensor = Tensor::Of<std::string>({2, 1}, {"a", std::string("b\0c", 3)});
  const Tensor view = tensor.Reshaped({2});
  const Tensor clone = tensor.Clone();
  tensor.Flat<std::string>()[0] = "z";
  EXPECT_TRUE(view.SharesStorageWith(tensor));
  EXPECT_EQ(view.Flat<std::string>()[0], "z");
  EXPECT_THAT(clone.Flat<std::string>(), ElementsAre("a", std::string("b\0c", 3)));
}

TEST(Tensor, StartsAsZerosAndViewsAsAMatrix) {
  const Tensor tensor(DType::kInt32, {2, 1, 2});
  EXPECT_THAT(tensor.Flat<int32_t>(), ElementsAre(0, 0, 0, 0));
  EXPECT_EQ(tensor.Matrix<int32_t>().cols(), 2);
  EXPECT_EQ(Tensor(DType::kFloat32, {0, 3, 2}).Matrix<float>().cols(), 6);
}

TEST(Tensor, WrapKeepsItsOwnerAlive) {
  auto memory = std::make_shared<std::array<float, 2>>(std::array{1.0F, 2.0F});
  const std::weak_ptr<void> watch = memory;
  Tensor tensor = Tensor::Wrap(DType::kFloat32, {2}, memory->data(), memory);
  EXPECT_EQ(tensor.data(), memory->data());
  EXPECT_TRUE(Fails([&] { Tensor::Wrap(DType::kFloat32, {1}, static_cast<char*>(tensor.data()) + 1, {}); }, kInvalid));
  memory.reset();
  EXPECT_THAT(tensor.Flat<float>(), ElementsAre(1, 2));
  tensor = Tensor();
  EXPECT_TRUE(watch.expired());
}

TEST(Tensor, RefusesWrongTypesAndSizes) {
  EXPECT_TRUE(Fails([] { Tensor::Scalar(1.0F).Item<double>(); }, kInvalid, {"float64", "float32"}));
  EXPECT_TRUE(Fails([] { Tensor::Of<float>({3}, {1, 2}); }, kInvalid, {"2 elements", "[3]"}));
  EXPECT_TRUE(Fails([] { Tensor(DType::kBool, {kUnknown}); }, kInvalid, {"[?]"}));
  EXPECT_TRUE(Fails([] { Tensor(DType::kBool, {1L << 40, 1L << 40}); }, kInvalid, {"too many"}));
  EXPECT_TRUE(Fails([] { Tensor(DType::kInt64, {1L << 62}); }, kInvalid, {"too many"}));
  EXPECT_TRUE(Fails([] { Tensor(DType::kString, {1L << 50}); }, ErrorCode::kResourceExhausted));
}

TEST(Tensor, ChecksItsLod) {
  Tensor tensor(DType::kFloat32, {5, 2});
  tensor.set_lod({{0, 1, 3}, {0, 2, 2, 5}});
  for (const Lod& bad : std::vector<Lod>{{{}}, {{1, 5}}, {{0, 4}}, {{0, 3, 2, 5}}, {{0, 5}, {0, 2, 5}}}) {
    EXPECT_TRUE(Fails([&] { tensor.set_lod(bad); }, kInvalid, {"LoD"}));
  }
  EXPECT_EQ(tensor.Clone().lod(), (Lod{{0, 1, 3}, {0, 2, 2, 5}}));
  EXPECT_TRUE(tensor.Reshaped({10}).lod().empty());
}

}  // namespace
}  // namespace walnut
