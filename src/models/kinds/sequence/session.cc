#include "walnut/session.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/errors.h"
#include "core/hash.h"
#include "data/event_signal.h"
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

namespace models::sequence {

// The items of the latest events, in a ring that never allocates.
class RecentItems {
 public:
  void Add(int32_t item) { ring_[count_++ % Session::kRememberedEvents] = item; }
  void Clear() { count_ = 0; }
  bool empty() const { return count_ == 0; }

  // Returns an event for each item, oldest first.
  std::vector<PastEvent> Events() const {
    std::vector<PastEvent> events;
    for (int64_t event = std::max<int64_t>(count_ - Session::kRememberedEvents, 0); event < count_; ++event) {
      events.push_back({.item = ring_[event % Session::kRememberedEvents]});
    }
    return events;
  }

 private:
  int64_t count_ = 0;
  std::array<int32_t, Session::kRememberedEvents> ring_ = {};
};

}  // namespace models::sequence

namespace {

using models::sequence::RecentItems;

// The bytes hold ids and not rows, because Forget renumbers the rows.
struct SavedItems {
  SavedItems(const Model& model, const RecentItems& items) {
    for (const PastEvent& event : items.Events()) {
      ids += model.ItemId(event.item);
      lengths.push_back(static_cast<uint32_t>(model.ItemId(event.item).size()));
    }
  }

  // The file borrows this object's arrays.
  void AddTo(io::SafetensorsWriter& file, const std::string& name) const {
    file.Add<char>(name + ".bytes", ids);
    file.Add<uint32_t>(name + ".lengths", lengths);
  }

  std::string ids;
  std::vector<uint32_t> lengths;
};

RecentItems LoadItems(const Model& model, const io::SafetensorsReader& file, const std::string& name) {
  RecentItems items;
  const auto all_ids = file.Array<char>(name + ".bytes");
  std::string_view ids(all_ids.data(), all_ids.size());
  for (const uint32_t length : file.Array<uint32_t>(name + ".lengths")) {
    if (length > ids.size()) throw file.Damaged("its items are cut short");
    if (const std::optional<int32_t> item = model.FindItem(ids.substr(0, length))) items.Add(*item);
    ids.remove_prefix(length);
  }
  return items;
}

}  // namespace

struct Session::State {
  explicit State(const Model& owner) : model(owner), encoder(ScorerOf(owner).encoder()), rnn(encoder.Start()) {}

  Model model;
  const models::sequence::Encoder& encoder;  // The model's scorer owns it.
  models::sequence::State rnn;
  int32_t user = kUnknownRow;
  RecentItems stepped;  // The items that the RNN has had.
  RecentItems hidden;   // The items of the events that it has not learnt from.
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
  if (state.rnn.last_item != models::sequence::State::kNoItem) state.stepped.Add(state.rnn.last_item);
  return session;
}

std::string Session::ToBytes() const {
  const State& state = *state_;
  const SavedItems stepped(state.model, state.stepped);
  const SavedItems hidden(state.model, state.hidden);
  const uint64_t network = NetworkDigest(state.model);
  const std::string_view user = state.user == kUnknownRow ? "" : state.model.UserId(state.user);
  io::SafetensorsWriter file(kSessionFormat);
  file.Add<uint64_t>("network", {&network, 1});
  file.Add<float>("hidden", state.rnn.hidden);
  file.Add<int64_t>("time", {&state.rnn.last_time, 1});
  file.Add<char>("user", user);
  stepped.AddTo(file, "items");
  if (!state.hidden.empty()) hidden.AddTo(file, "hidden_items");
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
  state.stepped = LoadItems(model, file, "items");
  if (!state.stepped.empty()) state.rnn.last_item = state.stepped.Events().back().item;
  if (file.tensors().contains("hidden_items.bytes")) state.hidden = LoadItems(model, file, "hidden_items");
  return session;
}

bool Session::Advance(std::string_view item, const EventContext& context) {
  State& state = *state_;
  if (context.value && !std::isfinite(*context.value)) {
    throw InvalidArgument("the value of {} is {}", Quoted(item), *context.value);
  }
  const std::optional<int32_t> row = state.model.FindItem(item);
  if (!row) return false;
  const auto signal = data::SignalOf(state.model.info().read_options, context.type, context.value);
  if (!signal) return true;
  if (signal->only_hides || signal->value < 0) {
    state.hidden.Add(*row);
    return true;
  }
  const PastEvent event = {.item = *row,
                           .time = context.time.value_or(0),
                           .type = models::FindType(state.model, context.type),
                           .is_timed = context.time.has_value()};
  Step(state.encoder, event, state.rnn);
  state.stepped.Add(*row);
  return true;
}

void Session::Reset() {
  state_->encoder.Reset(state_->rnn);
  state_->user = kUnknownRow;
  state_->stepped.Clear();
  state_->hidden.Clear();
}

std::span<const float> Session::Vector() { return state_->encoder.Query(state_->rnn); }

Ranking Session::Recommend(const ListOptions& options) const {
  const State& state = *state_;
  const models::Filter filter(state.model, options);
  models::Query query;
  if (!state.stepped.empty()) {
    models::sequence::State rnn = state.rnn;  // Making a query writes to the state's scratch space.
    const std::span<const float> vector = state.encoder.Query(rnn);
    query = models::QueryOfEncoding(state.model, models::EncodingOfVector({vector.begin(), vector.end()}),
                                    state.stepped.Events());
  }
  models::AlsoHide(state.model, state.user, state.hidden.Events(), query);
  return models::RankingFor(state.model, query, filter);
}

const Model& Session::model() const { return state_->model; }

}  // namespace walnut
