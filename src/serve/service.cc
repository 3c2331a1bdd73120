#include "serve/service.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "core/counted.h"
#include "core/errors.h"
#include "core/progress.h"
#include "serve/json.h"
#include "serve/memory_reserve.h"
#include "serve/routes.h"

namespace walnut::serve {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view kNoRoute = "other";
constexpr int kClientHasGone = 499;  // Only the metrics show this status, which is the one that nginx logs.

bool HasPath(const Route& route, std::string_view path) {
  return route.has_path_part() ? path.starts_with(route.fixed_path()) : path == route.path;
}

const Route* FindRoute(const Request& request) {
  const std::string_view method = request.method == "HEAD" ? std::string_view("GET") : request.method;
  const std::string_view path = request.path();
  for (const Route& route : Routes()) {
    if (route.method == method && HasPath(route, path)) return &route;
  }
  return nullptr;
}

// Answers a request whose method and path are not a route's. A preflight is one of those.
Response NoRoute(const Request& request, const Cors& cors) {
  std::string methods;
  for (const Route& route : Routes()) {
    if (!HasPath(route, request.path())) continue;
    methods.append(methods.empty() ? "" : ", ").append(route.method).append(route.method == "GET" ? ", HEAD" : "");
  }
  if (methods.empty()) {
    return ErrorResponse(404, fmt::format("there is no route {}; /openapi.json lists them", Quoted(request.path())));
  }
  if (cors.IsPreflight(request)) return Cors::Preflight(methods);
  Response response = ErrorResponse(405, fmt::format("this route takes {}", methods));
  response.headers = fmt::format("Allow: {}\r\n", methods);
  return response;
}

// Returns the response if the headers alone settle it. `route` may be null.
std::optional<Response> AnswerByHeaders(const Request& request, const Route* route, const Access& access) {
  if (std::optional<Response> refusal = access.CheckSite(request)) return refusal;
  return route != nullptr ? access.CheckToken(request, route->needs) : NoRoute(request, access.cors());
}

// Every response passes through here, to be counted and to get its CORS headers.
Response Finished(Response response, const Route* route, std::string_view allowed_origin, Clock::duration time,
                  Backend& backend) {
  backend.metrics.Record(route != nullptr ? route->method : kNoRoute, route != nullptr ? route->path : kNoRoute,
                         response.status, time);
  backend.access.cors().AddHeaders(allowed_origin, response);
  return response;
}

Argument ArgumentsOf(const Route& route, const Request& request) {
  if (route.takes.members.empty()) return {};  // A monitor may add whatever it likes.
  const std::string_view path = request.path();
  const std::string_view query =
      std::string_view(request.target).substr(std::min(path.size() + 1, request.target.size()));
  RequireMemoryReserve();  // Parsing is where a request starts to take memory.
  if (!route.has_path_part() && !route.has_body()) return ParseQuery(route.takes, query);
  if (!query.empty()) throw InvalidArgument("this route takes nothing after a ? in its URL");
  if (request.body.empty() && route.may_omit_body()) return {};
  return route.has_body() ? ParseBody(route.takes, request.body)
                          : ParsePathPart(route.takes, path.substr(route.fixed_path().size()));
}

// A request that has been admitted. While it waits, it holds no parsed arguments, since they can be many times as large
// as the body, which is what the transport bounds.
struct Admitted {
  const Route* route = nullptr;
  Request request;
  Responder respond;
  Clock::time_point deadline;

  bool is_abandoned() const { return request.is_abandoned != nullptr && *request.is_abandoned; }

  // Only questions are dropped. A client may send a change and leave without waiting for the receipt.
  bool is_wanted() const { return route->needs != Permission::kRead || (!is_abandoned() && Clock::now() < deadline); }
};

Response Dropped(const Admitted& admitted, const Backend& backend) {
  if (admitted.is_abandoned()) return ErrorResponse(kClientHasGone, "the client has gone");
  return ErrorResponse(503, fmt::format("the answer took over {} ms; ask for less at a time, or raise --answer-timeout",
                                        backend.options.answer_time.count()));
}

// Costly work leaves half of the cores to the quick queue.
int HalfOfTheThreads() { return std::max(1, ThreadCount() / 2); }

Workers& WorkersOf(Queue queue, Backend& backend) {
  switch (queue) {
    case Queue::kSlow:
      return backend.slow_workers;
    case Queue::kBatch:
      return backend.batch_workers;
    case Queue::kUpload:
      return backend.upload_workers;
    case Queue::kQuick:
      break;
  }
  return backend.workers;
}

// A question that names a user goes to that user's model, and all else to the main one.
RequestContext ContextOf(const Admitted& admitted, Backend& backend) {
  Argument given = ArgumentsOf(*admitted.route, admitted.request);
  Lineup lineup = backend.lineup();
  Assignment assignment =
      admitted.route->needs == Permission::kRead ? lineup.For(given["user"].text) : Assignment{lineup.main};
  return {std::move(given), backend,           std::move(assignment.served),
          admitted.respond, std::move(lineup), assignment.group};
}

// Counts the items that a question is about, and not those in its filters, where an unknown id does no harm.
void CountItemsInQuestion(const RequestContext& context) {
  int64_t all = 0;
  int64_t unknown = 0;
  const auto count = [&](const Argument& item) {
    ++all;
    if (!context.served->model().FindItem(item.text)) ++unknown;
  };
  if (const Argument* item = context.given.Find("item")) count(*item);
  for (const Argument& item : context.given["items"].parts) count(item);
  for (const std::string_view list : {"history", "pairs"}) {
    for (const Argument& entry : context.given[list].parts) count(entry["item"]);
  }
  context.backend.measurements.items_in_questions.Add(all, unknown);
}

void Enqueue(Admitted admitted, Queue queue, Backend& backend);

// Answers the request, or passes it on if it needs more work than `queue` is for.
void Run(const Admitted& admitted, Queue queue, Backend& backend) {
  const Route& route = *admitted.route;
  try {
    if (!admitted.is_wanted()) return admitted.respond(Dropped(admitted, backend));
    const RequestContext context = ContextOf(admitted, backend);
    const Queue needed = route.queue != nullptr ? route.queue(context) : queue;
    if (needed > queue) return Enqueue(admitted, needed, backend);
    if (route.needs == Permission::kRead) CountItemsInQuestion(context);
    if (queue == Queue::kQuick) return route.run(context);
    // Within the stage, CheckCancelled throws once the request is no longer wanted.
    const RunScope scope(
        {.threads = HalfOfTheThreads(), .progress = [&](const Progress&) { return admitted.is_wanted(); }});
    const Stage stage("answering", 0);
    route.run(context);
  } catch (const std::exception& error) {
    Response response = admitted.is_wanted() ? ErrorResponse(error) : Dropped(admitted, backend);
    if (response.status == 500)
      backend.options.log(fmt::format("{} {} failed: {}", route.method, route.path, error.what()));
    admitted.respond(std::move(response));
  }
}

void Enqueue(Admitted admitted, Queue queue, Backend& backend) {
  WorkersOf(queue, backend).Post([admitted = std::move(admitted), queue, &backend] { Run(admitted, queue, backend); });
}

// Even parsing a large body is too much work for the quick queue.
Queue FirstQueue(const Route& route, const Request& request) {
  if (request.body.size() <= HttpOptions::kSmallBodyBytes) return Queue::kQuick;
  return route.needs == Permission::kWrite ? Queue::kUpload : Queue::kSlow;
}

}  // namespace

// There are at least two quick workers, so that one long request does not hold up the others.
Backend::Backend(ServeOptions given, bool is_on_loopback)
    : options(std::move(given)),
      access(options.access, is_on_loopback),
      recorder(options),
      measurements(options, metrics),
      versions(recorder.has_journal() ? std::make_unique<VersionStore>(options, recorder.live()) : nullptr),
      models(
          options, recorder, [](const ModelIdentity&) {}, versions.get()),
      upload_workers(HalfOfTheThreads()),
      batch_workers(HalfOfTheThreads()),
      slow_workers(HalfOfTheThreads()),
      workers(std::max(2, ThreadCount())) {
  if (!options.candidate.empty()) candidate.emplace(options, models.current()->model(), recorder, measurements);
  if (!recorder.has_journal()) return;
  // With versions, the retrainer trims, and only what none of them lacks.
  if (options.trims_journal && versions->empty()) recorder.Trim(lineup().position());
  retrainer.emplace(options, recorder, *versions, models, [this] { return held_position(); });
}

uint64_t Backend::held_position() const {
  const uint64_t served = lineup().position();
  return versions && !versions->empty() ? std::min(served, versions->index().oldest_position()) : served;
}

Lineup Backend::lineup() const {
  return {models.current(), candidate ? candidate->models.current() : nullptr, measurements.trial()};
}

void Service::OnHangup() {
  backend_.models.RequestReload();
  if (backend_.candidate) backend_.candidate->models.RequestReload();
}

void Service::Handle(Request request, Responder respond) {
  const Route* route = FindRoute(request);
  const Clock::time_point start = Clock::now();
  Responder finish = [this, route, start, origin = backend_.access.cors().AllowedOrigin(request),
                      respond = std::move(respond)](Response response) {
    respond(Finished(std::move(response), route, origin, Clock::now() - start, backend_));
  };
  if (std::optional<Response> answer = AnswerByHeaders(request, route, backend_.access)) {
    return finish(*std::move(answer));
  }
  const Queue queue = FirstQueue(*route, request);
  Admitted admitted = {route, std::move(request), std::move(finish), start + backend_.options.answer_time};
  // What anyone may ask costs nothing, and is answered even while the workers are busy.
  if (route->needs == Permission::kNone) return Run(admitted, Queue::kQuick, backend_);
  Enqueue(std::move(admitted), queue, backend_);
}

std::optional<Response> Service::Screen(const Request& head) {
  const Route* route = FindRoute(head);
  std::optional<Response> answer = AnswerByHeaders(head, route, backend_.access);
  // A route that needs no token reads no body, so a stranger cannot fill the memory for bodies through it.
  if (!answer && route->needs == Permission::kNone) {
    Run({route, head, [&](Response response) { answer = std::move(response); }}, Queue::kQuick, backend_);
  }
  if (!answer) return std::nullopt;
  return Finished(*std::move(answer), route, backend_.access.cors().AllowedOrigin(head), {}, backend_);
}

Response Service::Refuse(const Request& head, int status, std::string_view message) {
  return Finished(ErrorResponse(status, message), nullptr, backend_.access.cors().AllowedOrigin(head), {}, backend_);
}

void Serve(const ServeOptions& options) {
  HttpServer server(options.http);
  Service service(options, server.is_on_loopback());
  const MemoryReserve reserve;
  const VitalWork serving_sockets;
  server.Run(service, [&] {
    const std::shared_ptr<const ServedModel> served = service.backend().models.current();
    const ModelInfo& info = served->model().info();
    if (options.state.empty())
      options.log("without --state FOLDER, events and all other changes end with this process");
    options.log(
        fmt::format("serving {} and {} at {}", Counted(info.users, "user"), Counted(info.items, "item"), server.url()));
  });
  options.log("stopped");
}

}  // namespace walnut::serve
