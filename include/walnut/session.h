// One visit, followed event by event with a sequence model.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "walnut/model.h"

namespace walnut {

// What else is known of an event. The model uses what its log had, and does without the rest.
struct EventContext {
  std::string_view type;
  std::optional<int64_t> time;  // In microseconds since 1970.
  std::optional<float> value;   // It decides only whether the event is learnt from.
};

// A session holds the state of the model's RNN, whose size does not grow with the visit. After any events, a session's
// list is exactly the model's for that history, except that it hides only the items of the last kRememberedEvents.
//
// It keeps its model alive, and copies are independent. Only const methods may run concurrently.
class Session {
 public:
  static constexpr int64_t kRememberedEvents = 1024;

  // Starts an empty session. This, OfUser and FromBytes throw FailedPrecondition unless the model is a sequence model.
  explicit Session(const Model& model);

  // Goes on from the user's latest visit, and hides all of the user's items. For an unknown user it is empty.
  static Session OfUser(const Model& model, std::string_view user);

  // `model` is the one that made the bytes, or one that came from it by Update or Forget: a model from another training
  // throws FailedPrecondition. Damaged bytes throw DataLoss.
  static Session FromBytes(const Model& model, std::string_view bytes);
  std::string ToBytes() const;

  Session(const Session& other);
  Session& operator=(const Session& other);
  ~Session();

  // Takes one step of the RNN. Returns false, and changes nothing, for an item that the model lacks. An event that a
  // training would not learn from, such as a return or one under min_value, only hides its item. Throws InvalidArgument
  // for a value that is not finite. Advance, Reset and Vector allocate nothing.
  bool Advance(std::string_view item, const EventContext& context = {});

  // Makes the session empty.
  void Reset();

  // Returns the vector whose dot product with a row of Model::item_factors is that item's score. It is valid until the
  // session next changes.
  std::span<const float> Vector();

  // Returns the items most likely to come next. An empty session gets the fallback.
  Ranking Recommend(const ListOptions& options = {}) const;

  const Model& model() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace walnut
