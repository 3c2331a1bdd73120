#include "models/kinds/sequence/train.h"

#include <utility>

#include "core/parallel.h"
#include "core/progress.h"
#include "core/stopwatch.h"
#include "models/kinds/sequence/course.h"
#include "walnut/training.h"

namespace walnut::models::sequence {
namespace {

class Trainer {
 public:
  Trainer(Course& course, uint64_t fingerprint, Checkpoints checkpoints)
      : course_(course),
        network_(course.network()),
        checkpoints_(std::move(checkpoints)),
        rate_(network_.graph().Input("learning_rate", DType::kFloat32, {})),
        updates_(Adam(course.gradients(), rate_)),
        checkpointer_(network_.graph(), fingerprint, course.schedule().most_epochs()) {}

  Training Run() {
    if (checkpoints_.resume) position_ = checkpointer_.Restore(checkpoints_.path);
    try {
      RunEpochs();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled && position_.steps > 0) {
        const RunScope past_cancelling({.threads = ThreadCount()});
        Save();
      }
      throw;
    }
    return course_.Finish(position_);
  }

 private:
  // At every point where the user can cancel, `position_` agrees with the graph's variables, so a checkpoint can be
  // saved.
  void RunEpochs() {
    Stage stage("training", course_.total_ticks());
    int64_t ticks = 0;
    while (!course_.schedule().IsOver(position_.epochs)) {
      uncounted_ = {};
      const Batches batches = course_.Deal(position_);
      while (position_.batch < batches.size()) {
        Step(batches);
        if (since_saving_.seconds() >= checkpoints_.every_seconds) Save();
        const int64_t reached = Course::TicksAt(position_, batches, position_.batch);
        stage.Advance(reached - std::exchange(ticks, reached));
      }
      if (course_.schedule().IsSearching(position_.epochs)) {
        position_.current.held_out = course_.held_out().Score(course_.Export(position_));
      }
      position_.current.seconds += uncounted_.seconds();
      position_.epochs.push_back(std::exchange(position_.current, {}));
      position_.batch = 0;
    }
  }

  void Step(const Batches& batches) {
    const Batch batch = batches[position_.batch];
    std::vector<Feed> feeds = network_.Feeds(batch);
    feeds.push_back({rate_, Tensor::Scalar(course_.RateAt(position_, batches, position_.batch))});
    const double loss = network_.graph().Run(feeds, {network_.loss()}, updates_)[0].Item<float>();
    course_.CheckLoss(loss, ++position_.steps);
    ++position_.batch;
    position_.current.loss += loss * static_cast<double>(batch.items.size()) / static_cast<double>(batches.events());
    position_.current.seconds += std::exchange(uncounted_, {}).seconds();
  }

  void Save() {
    if (!checkpoints_.path.empty()) checkpointer_.Save(position_, checkpoints_.path);
    since_saving_ = {};
  }

  Course& course_;
  Network& network_;
  Checkpoints checkpoints_;
  Value rate_;
  std::vector<Node> updates_;
  Checkpointer checkpointer_;
  Position position_;
  Stopwatch uncounted_;  // Measures the time not yet added to `position_`.
  Stopwatch since_saving_;
};

}  // namespace

Training Train(const Histories& histories, int64_t items, int64_t event_types, const TrainSettings& settings,
               const Checkpoints& checkpoints) {
  Validate(settings);
  const LogShape shape = ShapeOf(histories, items);
  const auto fingerprint_of = [&](const TrainSettings& one) { return Fingerprint(histories, items, event_types, one); };
  const TrainSettings chosen = checkpoints.resume
                                   ? ChosenToResume(settings, shape, FingerprintIn(checkpoints.path), fingerprint_of)
                                   : Chosen(settings, shape);
  RequireMemoryFor(chosen, items, 4);  // The embeddings, Adam's two moments and the exported copy.
  const HeldOut held_out = chosen.stops_early == true ? HeldOut(histories, chosen.seed) : HeldOut(histories);
  Course course(histories, {chosen.factors, event_types, !histories.times.empty()}, chosen, held_out,
                Census(histories, items, held_out));
  return Trainer(course, fingerprint_of(chosen), checkpoints).Run();
}

}  // namespace walnut::models::sequence
