#include "walnut/session.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/errors.h"
#include "core/hash.h"
#include "io/safetensors.h"
#include "kernels/finite.h"
#include "models/kinds/sequence/scorer.h"
#include "models/model_data.h"
#include "models/retrieval/questions.h"

namespace walnut {
namespace {

using models::kUnknownRow;
using models::PastEvent;

constexpr io::FileFormat kSessionFormat = {.name = "walnut session", .version = 1};

const models::SequenceScorer& ScorerOf(const Model& model) {
  const auto* scorer = dynamic_cast<const models::SequenceScorer*>(models::DataOf(model).scorer.get());
  if (scorer != nullptr) return *scorer;
  throw FailedPrecondition("only a model trained with --model sequence has sessions; give this one a history instead");
}

// The digest tells one training from another, and stays the same through updates, which leave the layers alone.
uint64_t NetworkDigest(const Model& model) {
  const std::span<const float> weights = ScorerOf(model).weights().layers.at("rnn/recurrent_weights").elements();
  return Hash({reinterpret_cast<const char*>(weights.data()), weights.size_bytes()});
}

}  // namespace

struct Session::State {
  explicit State(const Model& owner) : model(owner), encoder(ScorerOf(owner).encoder()), rnn(encoder.Start()) {}

  void Remember(int32_t item) { recent[events++ % kRememberedEvents] = item; }

  // Returns the items of the latest events, oldest first.
  std::vector<int32_t> Remembered() const {
    std::vector<int32_t> items;
    for (int64_t event = std::max<int64_t>(events - kRememberedEvents, 0); event < events; ++event) {
      items.push_back(recent[event % kRememberedEvents]);
    }
    return items;
  }

  Model model;
  const models::sequence::Encoder& encoder;  // The model's scorer owns it.
  models::sequence::State rnn;
  int32_t user = kUnknownRow;
  int64_t events = 0;
  std::array<int32_t, kRememberedEvents> recent = {};  // A ring of items.
};

Session::Session(const Model& model) : state_(std::make_unique<State>(model)) {}
Session::Session(const Session& other) : state_(std::make_unique<State>(*other.state_)) {}
Session::~Session() = default;

Session& Session::operator=(const Session& other) {
  if (this != &other) state_ = std::make_unique<State>(*other.state_);
  return *this;
}

Session Session::OfUser(const Model& model, std::string_view user) {
  Session session(model);
  State& state = *session.state_;
  state.user = models::DataOf(model).users.Find(user);
  if (state.user == kUnknownRow) return session;
  for (const PastEvent& event : models::HistoryOf(model, state.user)) {
    Step(state.encoder, event, state.rnn);
  }
  if (state.rnn.last_item != models::sequence::State::kNoItem) state.Remember(state.rnn.last_item);
  return session;
}

// The bytes hold ids and not rows, because Forget renumbers the rows.
std::string Session::ToBytes() const {
  const State& state = *state_;
  std::string ids;
  std::vector<uint32_t> lengths;
  for (const int32_t item : state.Remembered()) {
    ids += state.model.ItemId(item);
    lengths.push_back(static_cast<uint32_t>(state.model.ItemId(item).size()));
  }
  const uint64_t network = NetworkDigest(state.model);
  const std::string_view user = state.user == kUnknownRow ? "" : state.model.UserId(state.user);
  io::SafetensorsWriter file(kSessionFormat);
  file.Add<uint64_t>("network", {&network, 1});
  file.Add<float>("hidden", state.rnn.hidden);
  file.Add<int64_t>("time", {&state.rnn.last_time, 1});
  file.Add<char>("user", user);
  file.Add<char>("items.bytes", ids);
  file.Add<uint32_t>("items.lengths", lengths);
  return file.ToBytes();
}

Session Session::FromBytes(const Model& model, std::string_view bytes) {
  Session session(model);
  State& state = *session.state_;
  const io::SafetensorsReader file(SharedArray(Buffer<char>(bytes.begin(), bytes.end())), kSessionFormat,
                                   "the given data");
  if (!std::ranges::equal(file.Array<uint64_t>("network"), std::array{NetworkDigest(model)})) {
    throw FailedPrecondition("the session was saved with a model from another training; start a new one");
  }
  const auto hidden = file.Array<float>("hidden");
  const auto time = file.Array<int64_t>("time");
  if (hidden.size() != state.rnn.hidden.size() || !kernels::AllFinite(hidden.span()) || time.size() != 1) {
    throw file.Damaged("its state does not fit the model");
  }
  std::ranges::copy(hidden, state.rnn.hidden.begin());
  state.rnn.last_time = time[0];

  const auto user = file.Array<char>("user");
  state.user = models::DataOf(model).users.Find({user.data(), user.size()});
  const auto all_ids = file.Array<char>("items.bytes");
  std::string_view ids(all_ids.data(), all_ids.size());
  for (const uint32_t length : file.Array<uint32_t>("items.lengths")) {
    if (length > ids.size()) throw file.Damaged("its items are cut short");
    if (const std::optional<int32_t> item = model.FindItem(ids.substr(0, length))) {
      state.Remember(state.rnn.last_item = *item);
    }
    ids.remove_prefix(length);
  }
  return session;
}

bool Session::Advance(std::string_view item, const EventContext& context) {
  State& state = *state_;
  const std::optional<int32_t> row = state.model.FindItem(item);
  if (!row) return false;
  const PastEvent event = {.item = *row,
                           .time = context.time.value_or(0),
                           .type = models::FindType(state.model, context.type),
                           .is_timed = context.time.has_value()};
  Step(state.encoder, event, state.rnn);
  state.Remember(*row);
  return true;
}

void Session::Reset() {
  state_->encoder.Reset(state_->rnn);
  state_->user = kUnknownRow;
  state_->events = 0;
}

std::span<const float> Session::Vector() { return state_->encoder.Query(state_->rnn); }

Ranking Session::Recommend(const ListOptions& options) const {
  const State& state = *state_;
  const models::Filter filter(state.model, options);
  if (state.events == 0) return models::RankingFor(state.model, {}, filter);
  std::vector<PastEvent> seen;
  if (state.user != kUnknownRow) seen = models::HistoryOf(state.model, state.user);
  for (const int32_t item : state.Remembered()) seen.push_back({.item = item});

  models::sequence::State rnn = state.rnn;  // Making a query writes to the state's scratch space.
  const std::span<const float> vector = state.encoder.Query(rnn);
  const models::Query query =
      models::QueryOfEncoding(state.model, models::EncodingOfVector({vector.begin(), vector.end()}), seen);
  return models::RankingFor(state.model, query, filter);
}

const Model& Session::model() const { return state_->model; }

}  // namespace walnut
