#include "models/kinds/blend/examples.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/parallel.h"
#include "core/progress.h"
#include "core/random.h"
#include "models/kinds/blend/candidates.h"
#include "models/kinds/blend/sequence_part.h"
#include "models/kinds/list.h"

namespace walnut::models::blend {
namespace {

// A window's WALS starts from that of the window before it, where that has seen none of its held-out events.
constexpr int kWarmEpochs = 3;

// Every list also gets some items at random. They teach the ranker about the rest of the catalogue, which `predict` and
// narrow filters ask about.
constexpr int kRandomItems = 12;

constexpr int64_t kTargetsInBatch = 2048;

PackedSignal Pack(std::span<const float> values) {
  const auto [lowest, highest] = std::ranges::minmax(values);
  PackedSignal packed = {.lowest = lowest, .step = (highest - lowest) / 255};
  if (packed.step < 1e-20F) return packed;
  packed.steps.resize(values.size());
  std::ranges::transform(values, packed.steps.begin(), [lowest, scale = 1 / packed.step](float value) {
    return static_cast<uint8_t>(std::min((value - lowest) * scale + 0.5F, 255.0F));
  });
  return packed;
}

// Makes the examples of one window.
class ExampleMaker {
 public:
  ExampleMaker(const ModelData& known, const Parts& parts, uint64_t seed)
      : known_(known), parts_(parts), seed_(seed), signals_(SignalsFor(parts.traits)), is_in_use_(known.items.size()) {
    for (const int32_t item : known.pairs.items) is_in_use_[item] = 1;
    // An item without users is known only because it is held out or comes later, which would give the answer away.
    limits_.in_stock = is_in_use_;
  }

  void Append(std::span<const Target> targets, std::vector<Example>& examples) const {
    const int64_t first = std::ssize(examples);
    examples.resize(first + targets.size());
    std::vector<Profile> profiles(targets.size());
    std::vector<Request> requests(targets.size());
    ParallelFor(std::ssize(targets), 64, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        profiles[i] = parts_.ProfileOfUser(known_, targets[i].user);
        requests[i].profile = &profiles[i];
        if (!parts_.traits.has_repeats) requests[i].hidden = known_.pairs.ItemsOf(targets[i].user);
      }
    });
    const std::vector<Scanned> scanned = ScanCatalogue(known_, parts_, requests, limits_);
    ParallelFor(std::ssize(targets), 1,
                [&](int64_t i, int64_t) { examples[first + i] = ExampleOf(targets[i], requests[i], scanned[i]); });
  }

 private:
  Example ExampleOf(const Target& target, const Request& request, const Scanned& scanned) const {
    const Evidence evidence(known_, parts_, *request.profile);
    auto [items, own] = DrawCandidates(evidence, scanned, request.hidden, limits_);
    AddRandomItems(evidence.past(), Random(seed_, target.user), items);

    Example example = {
        .user = target.user, .size = std::ssize(items), .own = own, .held_out = std::ssize(target.items)};
    for (const int32_t item : target.items) example.held_out_new += evidence.past().Find(item) == nullptr;
    for (int32_t i = 0; i < example.size; ++i) {
      if (std::ranges::binary_search(target.items, items[i])) example.hits.push_back(i);
    }
    if (example.hits.empty()) return example;  // It counts as a miss for every ranker, and teaches nothing.

    SignalValues values = evidence.Measure(items);
    values.TakeLogarithms(signals_);
    example.signals.reserve(signals_.size());
    for (const Signal signal : signals_) example.signals.push_back(Pack(values[signal]));
    return example;
  }

  void AddRandomItems(const Past& past, Random random, std::vector<int32_t>& items) const {
    for (int draw = 0; draw < kRandomItems; ++draw) {
      const auto item = static_cast<int32_t>(random.Below(known_.items.size()));
      if (limits_.Allows(item) && past.Find(item) == nullptr && std::ranges::count(items, item) == 0) {
        items.push_back(item);
      }
    }
  }

  const ModelData& known_;
  const Parts& parts_;
  uint64_t seed_;
  std::vector<Signal> signals_;
  std::vector<uint8_t> is_in_use_;
  ListLimits limits_;
};

}  // namespace

void PackedSignal::Unpack(int64_t first, std::span<float> out) const {
  if (steps.empty()) return static_cast<void>(std::ranges::fill(out, lowest));
  std::ranges::transform(std::span(steps).subspan(first, out.size()), out.begin(),
                         [lowest = lowest, step = step](uint8_t count) { return lowest + step * count; });
}

std::vector<int32_t> ExampleView::Hits() const {
  std::vector<int32_t> hits;
  for (const int32_t hit : example->hits) {
    if (hit >= first()) hits.push_back(static_cast<int32_t>(hit - first()));
  }
  return hits;
}

ExampleSets CollectExamples(const HoldOut& hold_out, const Settings& settings, bool tries_sequence) {
  ExampleSets sets;
  Stage stage("blending", (tries_sequence ? 2 : 1) * hold_out.target_count());
  std::shared_ptr<const Scorer> wals;
  for (int window = 0; window < hold_out.windows(); ++window) {
    const std::span<const Target> targets = hold_out.targets(window);
    if (targets.empty()) continue;
    const ModelData known = hold_out.Known(window);
    if (!hold_out.traits().has_order()) wals = nullptr;
    Settings brief = settings;
    if (wals != nullptr) brief.epochs = std::min(settings.epochs, kWarmEpochs);
    wals = WalsKind().fit(known, brief, {.warm_start = wals.get()}).scorer;
    const Parts parts = Parts::Complete(known, hold_out.traits(), wals, neighbours::ItemNeighbours::Fit(known.pairs));

    const auto append = [&](const Parts& used, std::vector<Example>& examples) {
      const ExampleMaker maker(known, used, settings.seed + window);
      for (int64_t first = 0; first < std::ssize(targets); first += kTargetsInBatch) {
        const int64_t count = std::min(std::ssize(targets) - first, kTargetsInBatch);
        maker.Append(targets.subspan(first, count), examples);
        stage.Advance(count);
      }
    };
    append(parts, sets.plain);
    if (tries_sequence) append(parts.WithSequence(FitSequencePart(known, settings)), sets.with_sequence);
  }
  return sets;
}

}  // namespace walnut::models::blend
