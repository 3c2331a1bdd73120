// The real server and the real network under a forced delay, without any transport.

#include <gmock/gmock.h>

#include <cmath>
#include <deque>

#include "cluster/sequence/replica.h"
#include "cluster/sequence/server.h"
#include "models/sequence_fixtures.h"

namespace walnut::cluster {
namespace {

namespace sequence = models::sequence;

constexpr int64_t kItems = 40;
constexpr int kBatchSize = 64;

struct Layout {
  int trainers = 1;
  int servers = 1;
  double compensation = DefaultCompensation(kBatchSize);
};

class Delay : public testing::Test {
 protected:
  // The trainers take turns at the batches of a sequential run, so each gradient is `trainers - 1` steps late.
  sequence::Training Train(const Layout& layout) const {
    const sequence::HeldOut none(walks_.view());
    sequence::Course course(walks_.view(), {settings_.factors, test::kEventTypes, true}, settings_, none,
                            {walks_.view(), kItems, none});
    Replica replica(course, layout.servers);
    std::deque<ParameterServer> servers;
    for (int s = 0; s < layout.servers; ++s)
      servers.emplace_back(replica.Stripe(s), layout.trainers, layout.compensation);

    struct Pending {
      int trainer;
      Parts gradient;
      float rate;
    };
    std::deque<Pending> pending;
    const auto push_oldest = [&] {
      const auto& [trainer, gradient, rate] = pending.front();
      for (int s = 0; s < layout.servers; ++s) servers[s].Push(trainer, gradient[s], rate);
      pending.pop_front();
    };

    sequence::Position position;
    while (!course.schedule().IsOver(position.epochs)) {
      const sequence::Batches batches = course.Deal(position);
      double loss = 0;
      for (int64_t b = 0; b < batches.size(); ++b) {
        const int trainer = static_cast<int>(position.steps++ % layout.trainers);
        const Parts places = replica.PlacesFor(batches[b]);
        Parts weights(layout.servers);
        for (int s = 0; s < layout.servers; ++s) weights[s] = servers[s].Pull(trainer, places[s]);
        const Replica::Step step = replica.Differentiate(batches[b], places, weights);
        loss += step.loss / static_cast<double>(batches.size());
        pending.push_back({trainer, step.gradient, course.RateAt(position, batches, b)});
        if (std::ssize(pending) == layout.trainers) push_oldest();
      }
      position.epochs.push_back({.loss = loss});
    }
    while (!pending.empty()) push_oldest();
    for (int s = 0; s < layout.servers; ++s) replica.striping().Write(servers[s].weights().Flat<float>(), s, replica);
    return course.Finish(position);
  }

  sequence::Training TrainInOneProcess() const {
    return sequence::Train(walks_.view(), kItems, test::kEventTypes, settings_);
  }

  const test::OwnedHistories walks_ = test::Walks(300, kItems);
  sequence::TrainSettings settings_ = {.factors = 12,
                                       .epochs = 3,
                                       .learning_rate = 0.02,
                                       .dropout = 0.5,
                                       .batch_size = kBatchSize,
                                       .softmax = Softmax::kSampled,
                                       .negatives = 10};
};

double Distance(const sequence::Training& a, const sequence::Training& b) {
  double squares = 0;
  const auto add = [&](const models::Factors& x, const models::Factors& y) {
    for (size_t i = 0; i < x.elements().size(); ++i) squares += std::pow(x.elements()[i] - y.elements()[i], 2);
  };
  add(a.weights.items, b.weights.items);
  for (const auto& [name, layer] : a.weights.layers) add(layer, b.weights.layers.at(name));
  return std::sqrt(squares);
}

TEST_F(Delay, WithoutOneTheServersTakeTheStepsOfOneProcess) {
  settings_.epochs = 1;
  const sequence::Training sequential = TrainInOneProcess();
  for (const int servers : {1, 3, 100}) {  // The last are more than the table has rows.
    EXPECT_EQ(Distance(Train({.servers = servers}), sequential), 0) << servers;
  }
}

TEST_F(Delay, CompensationEndsNearerTheSequentialResultOnEverySeed) {
  for (settings_.seed = 0; settings_.seed < 4; ++settings_.seed) {
    const sequence::Training sequential = TrainInOneProcess();
    const sequence::Training plain = Train({.trainers = 12, .servers = 2, .compensation = 0});
    const sequence::Training compensated = Train({.trainers = 12, .servers = 2});
    EXPECT_LT(Distance(compensated, sequential), 0.92 * Distance(plain, sequential)) << settings_.seed;
    EXPECT_LT(compensated.epochs.back().loss, plain.epochs.back().loss) << settings_.seed;
    EXPECT_LT(sequential.epochs.back().loss, compensated.epochs.back().loss) << settings_.seed;
  }
}

TEST(ParameterServer, CompensatesWithThePushersOwnSnapshot) {
  ParameterServer server(Tensor::Of<float>({3, 1}, {1, 2, 3}), 2, 4);
  const auto pull = [&](int trainer) { server.Pull(trainer, Tensor::Vector<int64_t>({2})); };
  const auto mean = [&] { return sequence::ElementsOf(server.tables()[1]).Flat<float>()[2]; };
  pull(0);
  pull(1);
  server.Push(1, Tensor::Of<float>({1, 1}, {10}), 0.25F);  // Adam's first step is as long as its rate.
  EXPECT_THAT(server.weights().Flat<float>()[2], testing::FloatNear(2.75F, 1e-5));
  EXPECT_NEAR(mean(), 0.1 * 10, 1e-5);
  pull(1);
  server.Push(0, Tensor::Of<float>({1, 1}, {3}), 0.25F);
  EXPECT_NEAR(mean(), 0.9 + 0.1 * (3 + 4 * 3 * 3 * (2.75 - 3)), 1e-4);
}

}  // namespace
}  // namespace walnut::cluster
