// The path of a user's list, written in ONNX's operators.

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/copy.h"
#include "formats/onnx_idioms.h"
#include "models/export.h"
#include "models/retrieval/query.h"
#include "walnut/onnx.h"

namespace walnut {
namespace models {
namespace {

namespace onnx = formats::onnx;

constexpr float kNoScore = -std::numeric_limits<float>::infinity();

// The fallback is one more factor, so that one product serves every user. An item has its fallback score there. A user
// who gets the fallback has 1 there and zeros elsewhere, and any other user has 0 there.
struct ExportedItems {
  Tensor ids;                    // [I + 1]. The last is empty, and fills the places of a list that is too short.
  Tensor vectors;                // [k + 1, I]
  std::vector<int32_t> places;   // For each row of the model, its place among the I, or -1 if it is blocked.
  std::vector<int32_t> is_cold;  // [I + 1], or empty for a model without item features.
};

// The last user stands for all who are unknown.
struct ExportedUsers {
  Tensor ids;                         // [U]
  Tensor vectors;                     // [U + 1, k + 1]
  std::vector<int64_t> seen_offsets;  // [U + 2]
  std::vector<int32_t> seen_places;
};

// ONNX's TopK puts the earlier of two equal scores first, so the items go in the byte order of their ids.
ExportedItems ItemsForOnnx(const ModelData& model) {
  const Factors& factors = FactorsToExport(model, Side::kItems);
  std::vector<int32_t> rows(model.items.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::erase_if(rows, [&](int32_t row) { return model.blocks.Has(row); });
  std::ranges::sort(rows, {}, [&](int32_t row) { return model.items.Key(row); });

  const int64_t count = std::ssize(rows), width = factors.width();
  ExportedItems items = {Tensor(DType::kString, {count + 1}), Tensor(DType::kFloat32, {width + 1, count}),
                         std::vector<int32_t>(model.items.size(), -1)};
  if (!model.item_features.empty()) items.is_cold.resize(count + 1);
  const MatrixView vectors = items.vectors.Matrix<float>();
  for (int32_t place = 0; place < count; ++place) {
    const int32_t row = rows[place];
    items.places[row] = place;
    items.ids.Flat<std::string>()[place] = model.items.Key(row);
    for (int64_t factor = 0; factor < width; ++factor) vectors(factor, place) = factors.Row(row)[factor];
    vectors(width, place) = model.fallback.elements()[row];
    if (!items.is_cold.empty()) items.is_cold[place] = model.IsCold(Side::kItems, row);
  }
  return items;
}

ExportedUsers UsersForOnnx(const Model& model, std::span<const int32_t> places) {
  const Factors& factors = FactorsToExport(DataOf(model), Side::kUsers);
  const int64_t count = model.info().users, width = factors.width();
  ExportedUsers users = {Tensor(DType::kString, {count}), Tensor(DType::kFloat32, {count + 1, width + 1}), {0}};
  const MatrixView vectors = users.vectors.Matrix<float>();
  for (int32_t row = 0; row <= count; ++row) {
    if (row < count) users.ids.Flat<std::string>()[row] = model.UserId(row);
    const Query query = QueryOfUser(model, row < count ? row : kUnknownRow);
    if (query.source == Source::kFallback) {
      vectors(row, width) = 1;
    } else {
      CopyElements(factors.Row(row), vectors.Row(row));
    }
    for (const int32_t item : query.seen) {
      if (places[item] >= 0) users.seen_places.push_back(places[item]);
    }
    users.seen_offsets.push_back(std::ssize(users.seen_places));
  }
  return users;
}

// Returns a pair for each seen item of each of the users `rows`: the user's position in the batch, and the item's
// place.
onnx::Id SeenPairs(onnx::Builder& out, const ExportedUsers& users, const onnx::Id& rows) {
  const onnx::Id offsets = out.Ints(users.seen_offsets);
  const onnx::Id starts = out.Add("Gather", {offsets, rows});
  const onnx::Id lengths = out.Add("Sub", {out.Add("Gather", {offsets, out.Add("Add", {rows, out.Int(1)})}), starts});
  const onnx::Id batch_offsets =
      out.Add("CumSum", {out.Add("Concat", {out.Ints({0}), lengths}, {{"axis", int64_t{0}}}), out.Int(0)});
  const onnx::Id owners = onnx::Rows(out, onnx::SequenceOfEachRow(out, batch_offsets), 0, -1);

  const onnx::Id shifts = out.Add("Sub", {starts, onnx::Rows(out, batch_offsets, 0, -1)});
  const onnx::Id counting = out.Add("Range", {out.Int(0), onnx::SizeOfAxis(out, owners), out.Int(1)});
  const onnx::Id entries = out.Add("Add", {counting, out.Add("Gather", {shifts, owners})});
  const onnx::Id all_places = out.Constant(Tensor::Of<int32_t>({std::ssize(users.seen_places)}, users.seen_places));
  const onnx::Id places = out.Cast(out.Add("Gather", {all_places, entries}), DType::kInt64);
  return out.Add("Concat", {onnx::Unsqueeze(out, owners, {1}), onnx::Unsqueeze(out, places, {1})},
                 {{"axis", int64_t{1}}});
}

onnx::Builder ListsInOnnx(const ExportedUsers& users, const ExportedItems& items) {
  onnx::Builder out;
  const onnx::Id rows = onnx::PositionsOfKeys(out, out.Input("users", DType::kString, {kUnknown}), users.ids);
  const onnx::Id n = out.Input("n", DType::kInt64, {1});
  const onnx::Id scores =
      out.Add("MatMul", {out.Add("Gather", {out.Constant(users.vectors), rows}), out.Constant(items.vectors)});

  const onnx::Id seen = SeenPairs(out, users, rows);
  const onnx::Id no_scores = out.Add("Expand", {out.Float(kNoScore), out.Add("Shape", {seen}, {{"end", int64_t{1}}})});
  const onnx::Id unseen_scores = out.Add("ScatterND", {scores, seen, no_scores});

  const int64_t count = items.ids.size() - 1;
  const std::vector<onnx::Id> best =
      out.AddWithOutputs(2, "TopK", {unseen_scores, out.Add("Min", {n, out.Ints({count})})});
  const onnx::Id places =
      out.Add("Where", {out.Add("Greater", {best[0], out.Float(kNoScore)}), best[1], out.Int(count)});
  out.Output("items", out.Add("Gather", {out.Constant(items.ids), places}), DType::kString, {kUnknown, kUnknown});
  out.Output("scores", best[0], DType::kFloat32, {kUnknown, kUnknown});
  if (!items.is_cold.empty()) {
    const onnx::Id is_cold = out.Constant(Tensor::Of<int32_t>({count + 1}, items.is_cold));
    out.Output("cold", out.Add("Gather", {is_cold, places}), DType::kInt32, {kUnknown, kUnknown});
  }
  return out;
}

}  // namespace
}  // namespace models

void ExportOnnx(const std::filesystem::path& file, const Model& model) {
  const models::ExportedItems items = models::ItemsForOnnx(models::DataOf(model));
  models::ListsInOnnx(models::UsersForOnnx(model, items.places), items).Save(file);
}

}  // namespace walnut
