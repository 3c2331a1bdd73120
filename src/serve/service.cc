#include "serve/service.h"

#include <algorithm>
#include <utility>

#include "core/counted.h"
#include "core/errors.h"
#include "serve/json.h"
#include "serve/routes.h"

namespace walnut::serve {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view kNoRoute = "other";

std::string_view PathOf(const Request& request) {
  return std::string_view(request.target).substr(0, request.target.find('?'));
}

bool HasPath(const Route& route, std::string_view path) {
  return route.has_path_part() ? path.starts_with(route.fixed_path()) : path == route.path;
}

const Route* FindRoute(const Request& request) {
  const std::string_view method = request.method == "HEAD" ? std::string_view("GET") : request.method;
  const std::string_view path = PathOf(request);
  for (const Route& route : Routes()) {
    if (route.method == method && HasPath(route, path)) return &route;
  }
  return nullptr;
}

Response NoRoute(const Request& request) {
  std::vector<std::string_view> methods;
  for (const Route& route : Routes()) {
    if (HasPath(route, PathOf(request))) methods.push_back(route.method);
  }
  if (methods.empty()) {
    return ErrorResponse(404, fmt::format("there is no route {}; /openapi.json lists them", Quoted(PathOf(request))));
  }
  Response response = ErrorResponse(405, fmt::format("this route takes {}", fmt::join(methods, " or ")));
  response.headers = fmt::format("Allow: {}\r\n", fmt::join(methods, ", "));
  return response;
}

Argument ArgumentsOf(const Route& route, const Request& request) {
  if (route.takes.members.empty()) return {};  // A monitor may add whatever it likes.
  const std::string_view path = PathOf(request);
  const std::string_view query =
      std::string_view(request.target).substr(std::min(path.size() + 1, request.target.size()));
  if (!route.has_path_part() && !route.has_body()) return ParseQuery(route.takes, query);
  if (!query.empty()) throw InvalidArgument("this route takes nothing after a ? in its URL");
  return route.has_body() ? ParseBody(route.takes, request.body)
                          : ParsePathPart(route.takes, path.substr(route.fixed_path().size()));
}

void Run(const Route& route, const Request& request, Backend& backend, const Responder& respond) {
  try {
    route.run({ArgumentsOf(route, request), backend, backend.models.current(), respond});
  } catch (const std::exception& error) {
    Response response = ErrorResponse(error);
    if (response.status == 500)
      backend.options.log(fmt::format("{} {} failed: {}", route.method, route.path, error.what()));
    respond(std::move(response));
  }
}

}  // namespace

// There are at least two workers, so that one long request does not hold up the others.
Backend::Backend(ServeOptions given, bool is_on_loopback)
    : options(std::move(given)),
      access(options.access, is_on_loopback),
      recorder(options),
      models(options, recorder),
      workers(std::max(2, ThreadCount())) {
  if (options.trims_journal && recorder.has_journal()) recorder.Trim(models.current()->position());
}

void Service::Handle(Request request, Responder respond) {
  const Route* route = FindRoute(request);
  Responder counted = [this, route, start = Clock::now(), respond = std::move(respond)](Response response) {
    backend_.metrics.Record(route != nullptr ? route->method : kNoRoute, route != nullptr ? route->path : kNoRoute,
                            response.status, Clock::now() - start);
    respond(std::move(response));
  };
  std::optional<Response> refusal = backend_.access.CheckSite(request);
  if (!refusal) refusal = route != nullptr ? backend_.access.CheckToken(request, route->needs) : NoRoute(request);
  if (refusal) return counted(*std::move(refusal));
  // What anyone may ask costs nothing, and is answered even while the workers are busy.
  if (route->needs == Permission::kNone) return Run(*route, request, backend_, counted);
  backend_.workers.Post([this, route, request = std::move(request), counted = std::move(counted)] {
    Run(*route, request, backend_, counted);
  });
}

Response Service::Refuse(int status, std::string_view message) {
  backend_.metrics.Record(kNoRoute, kNoRoute, status, {});
  return ErrorResponse(status, message);
}

void Serve(const ServeOptions& options) {
  HttpServer server(options.http);
  Service service(options, server.is_on_loopback());
  server.Run(service, [&] {
    const std::shared_ptr<const ServedModel> served = service.backend().models.current();
    const ModelInfo& info = served->model().info();
    if (options.state.empty()) options.log("without --state FOLDER, events, blocks and erasures end with this process");
    options.log(
        fmt::format("serving {} and {} at {}", Counted(info.users, "user"), Counted(info.items, "item"), server.url()));
  });
  options.log("stopped");
}

}  // namespace walnut::serve
