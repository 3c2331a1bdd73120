// Authorizes requests and runs their routes. This is all of the server except its sockets.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "serve/access.h"
#include "serve/batcher.h"
#include "serve/candidate.h"
#include "serve/http.h"
#include "serve/lineup.h"
#include "serve/measure/measurements.h"
#include "serve/metrics.h"
#include "serve/options.h"
#include "serve/recorder.h"
#include "serve/reloader.h"
#include "serve/retraining/retrainer.h"
#include "serve/workers.h"

namespace walnut::serve {

// The state that all routes share. Every request must have been answered before it is destroyed.
struct Backend {
  Backend(ServeOptions given, bool is_on_loopback);

  Lineup lineup() const;

  // Returns how far the journal is held by every model that is served, or that a rollback could bring back.
  uint64_t held_position() const;

  const ServeOptions options;
  const Access access;
  RequestMetrics metrics;
  std::atomic<int64_t> connections = 0;
  std::atomic<int64_t> events = 0;  // The number of events that this process has accepted.
  std::atomic<int64_t> item_changes = 0;
  Recorder recorder;
  Measurements measurements;
  const std::unique_ptr<VersionStore> versions;  // This and `retrainer` exist only with a state folder.
  Reloader models;
  std::optional<Candidate> candidate;
  std::optional<Retrainer> retrainer;
  Batcher batcher{workers};

  // Each queue's threads. They are declared last, so that they end before the rest is destroyed, and in an order such
  // that a queue ends before those to which it passes requests.
  Workers upload_workers;
  Workers batch_workers;
  Workers slow_workers;
  Workers workers;
};

class Service final : public Handler {
 public:
  // Replays the journal and loads the model, or throws.
  Service(ServeOptions options, bool is_on_loopback) : backend_(std::move(options), is_on_loopback) {}

  void Handle(Request request, Responder respond) override;
  std::optional<Response> Screen(const Request& head) override;
  Response Refuse(const Request& head, int status, std::string_view message) override;
  void OnConnections(int64_t count) override { backend_.connections = count; }
  void OnHangup() override;

  const Backend& backend() const { return backend_; }

 private:
  Backend backend_;
};

// Runs the server. Returns after SIGTERM or SIGINT, once the requests in flight are answered.
void Serve(const ServeOptions& options);

}  // namespace walnut::serve
