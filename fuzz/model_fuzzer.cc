// An input is tried twice: as a model file, which exercises the header's parser, and as a list of edits to a sound
// model that is then sealed with valid checksums, which exercises all that lies behind them. Whatever loads must
// answer every kind of question, or throw an Error.
//
// As edits, the first byte picks the model. Each line after it is an operation, a target, a position and some text.
#include <algorithm>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "fuzzing.h"
#include "io/safetensors_header.h"
#include "models/fit.h"
#include "models/model_file.h"
#include "walnut/runtime.h"
#include "walnut/train.h"

namespace walnut::fuzz {
namespace {

constexpr int64_t kMaxWidth = 256;  // Wider fold-ins are only slow.

Log SmallLog(int first, bool has_times) {
  std::vector<Event> events;
  for (int i = first; i < first + 24; ++i) {
    events.push_back({std::to_string(i / 3), std::to_string(i * i % 7 + i / 26), static_cast<float>(i % 6 - 1),
                      has_times ? std::optional<int64_t>(i * 1'000'000) : std::nullopt});
  }
  return Log::FromEvents(events);
}

const ItemTable& SmallTable() {
  static const ItemTable table = {{"0", "1", "9"}, {"title", "tag"}, {{"A", "B", "C"}, {"x|y", "y", ""}}, 0};
  return table;
}

io::SafetensorsReader ReaderOf(const Model& model) {
  const std::string bytes = model.ToBytes();
  return {SharedArray(Buffer<char>(bytes.begin(), bytes.end())), models::kModelFormat, "a sound model"};
}

io::SafetensorsReader SoundFile(const Settings& settings, bool has_times) {
  return ReaderOf(models::Fit(SmallLog(0, has_times), settings).UpdateItems(SmallTable()).model);
}

const UserTable& SmallUserTable() {
  static const UserTable table = {{"0", "1", "2", "77"}, {"age"}, {{"20", "30", "30", "41"}}};
  return table;
}

io::SafetensorsReader SoundFileWithFeatures(const Settings& settings) {
  const TrainOptions options = {.settings_from = settings,
                                .items = &SmallTable(),
                                .users = &SmallUserTable(),
                                .item_features = FeatureChoice::Of({"tag"})};
  return ReaderOf(Train(SmallLog(0, true), options));
}

class EditedFile {
 public:
  explicit EditedFile(const io::SafetensorsReader& file) : file_(file), metadata_(file.metadata()) {
    for (const auto& [name, tensor] : file.tensors()) tensors_[name] = tensor.bytes;
  }

  void Apply(std::string_view edit) {
    if (edit.size() < 3) return;
    const auto byte = [&](size_t index) { return static_cast<uint8_t>(edit[index]); };
    const std::string_view text = edit.substr(3);
    std::string& tensor = std::next(tensors_.begin(), byte(1) % tensors_.size())->second;
    const size_t position = byte(2) % (tensor.size() + 1);
    switch (byte(0) % 4) {
      case 0:
        std::next(metadata_.begin(), byte(1) % metadata_.size())->second = text;
        break;
      case 1:
        tensor.replace(position, text.size(), text);
        break;
      case 2:
        tensor.insert(position, text);
        break;
      default:
        tensor.erase(position, text.size());
    }
  }

  std::string Sealed() const {
    io::SafetensorsWriter writer(models::kModelFormat);
    for (const auto& [key, value] : metadata_) writer.Set(key, value);
    for (const auto& [name, bytes] : tensors_) {
      const std::string& type = file_.Find(name).type;
      const int64_t element_bytes = *io::BytesOfShape(type, {});
      const int64_t count = std::ssize(bytes) / element_bytes;
      writer.Add(name, {type, {count}, std::string_view(bytes).substr(0, count * element_bytes)});
    }
    return writer.ToBytes();
  }

 private:
  const io::SafetensorsReader& file_;
  io::Metadata metadata_;
  std::map<std::string, std::string> tensors_;
};

std::string Edited(std::string_view input) {
  static const std::vector<io::SafetensorsReader> sound = {
      SoundFile({.factors = 2, .epochs = 1}, false),
      SoundFile({.factors = 3, .epochs = 1, .weighting = Weighting::kLog, .half_life_seconds = 5}, true),
      SoundFile({.feedback = Feedback::kExplicit, .factors = 1, .epochs = 1}, true),
      SoundFile({.model = ModelKind::kPopular}, true),
      SoundFile({.model = ModelKind::kSequence, .factors = 2, .epochs = 1}, true),
      SoundFile({.model = ModelKind::kNeighbours}, false),
      SoundFile({.model = ModelKind::kBlend, .factors = 2, .epochs = 1, .ranker = RankerKind::kNetwork}, true),
      SoundFileWithFeatures({.factors = 2, .epochs = 1}),
      SoundFileWithFeatures({.model = ModelKind::kBlend, .factors = 2, .epochs = 1, .ranker = RankerKind::kLinear})};
  // The seeds start with a digit, which must pick the same file however long the list grows.
  EditedFile file(sound[static_cast<uint8_t>(input.front() - '0') % sound.size()]);
  for (size_t begin = 1; begin < input.size();) {
    const size_t end = std::min(input.find('\n', begin), input.size());
    file.Apply(input.substr(begin, end - begin));
    begin = end + 1;
  }
  return file.Sealed();
}

void MayFail(FunctionRef<void()> call) {
  try {
    call();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
}

void Ask(const Model& model) {
  const ModelInfo& info = model.info();
  const Rankings all = model.RecommendAll({.n = 3});
  Require(all.size() == info.users);
  for (int64_t user = 0; user < info.users; ++user) {
    for (int64_t at = all.offsets[user]; at < all.offsets[user + 1]; ++at) {
      Require(all.rows[at] < info.items && !std::ranges::binary_search(model.SeenItems(user), all.rows[at]));
      model.Title(all.rows[at]);
    }
    MayFail([&] { model.Explain(model.UserId(user), "1"); });
  }
  model.Recommend("stranger", {.exclude = {"1"}});
  model.Predict("1", "2");
  MayFail([&] { model.RecommendForHistory({.items = {"0", "2", "2"}}, {.where = {{"tag", "y"}}}); });
  MayFail([&] { model.RecommendForHistory({.features = {{"age", "25"}}}, {.only_cold = true}); });
  MayFail([&] { model.SimilarAll(); });
  MayFail([&] { model.SimilarUsers("0"); });
}

// What a change gives must be saved as a file that loads.
void Change(FunctionRef<ChangedModel()> change) {
  std::optional<Model> changed;
  MayFail([&] { changed = change().model; });
  if (changed) Ask(Model::FromBytes(changed->ToBytes()));
}

void Try(FunctionRef<Model()> load) {
  std::optional<Model> model;
  MayFail([&] { model = load(); });
  if (!model || model->item_factors().cols() > kMaxWidth) return;
  Ask(*model);
  static const Log later = SmallLog(12, true);
  Change([&] { return model->Update(later, SmallTable()); });
  Change([&] { return model->UpdateUsers({{"78"}, {"age"}, {{"33"}}}); });
  Change([&] { return model->Forget({"2"}, {"1"}); });
}

}  // namespace
}  // namespace walnut::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using walnut::Model;
  const walnut::RunScope scope({.threads = 1});
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  walnut::fuzz::Try([&] { return Model::FromBytes(input); });
  if (!input.empty()) walnut::fuzz::Try([&] { return Model::FromBytes(walnut::fuzz::Edited(input)); });
  return 0;
}
