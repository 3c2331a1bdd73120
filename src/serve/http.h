// HTTP/1.1, as plain requests and responses. Nothing else in the server knows of sockets.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace walnut::serve {

struct Request {
  std::string method;
  std::string target;  // The path and the query, as they were sent.
  std::string host;
  std::optional<std::string> origin;
  std::string authorization;
  std::string body;
};

struct Response {
  int status = 200;
  std::string body;
  std::string_view content_type = "application/json";  // A literal.
  std::string headers;                                 // Whole lines. They never hold a client's text.
};

// Must be called once, on any thread.
using Responder = std::function<void(Response)>;

// Its methods run on the thread that serves all sockets, so they must neither wait nor throw.
class Handler {
 public:
  virtual ~Handler() = default;

  virtual void Handle(Request request, Responder respond) = 0;

  // The answer to what never became a request.
  virtual Response Refuse(int status, std::string_view message) = 0;

  virtual void OnConnections(int64_t count) = 0;
  virtual void OnHangup() = 0;
};

struct HttpOptions {
  static constexpr size_t kMostHeaderBytes = 16 << 10;  // With the request line.
  static constexpr size_t kMostBodyBytes = 4 << 20;
  static constexpr size_t kMostBytesOfAllBodies = 256 << 20;

  std::string host = "127.0.0.1";
  uint16_t port = 8080;  // Zero lets the system pick.
  int64_t most_connections = 4096;
  std::chrono::milliseconds idle_time{60'000};      // Between requests.
  std::chrono::milliseconds transfer_time{10'000};  // For one request to arrive, or one response to leave.
};

class HttpServer {
 public:
  // Takes the address, or throws Io.
  explicit HttpServer(const HttpOptions& options);
  ~HttpServer();

  std::string url() const;
  bool is_on_loopback() const;

  // Serves until SIGTERM or SIGINT, and then until the requests in flight are answered. Calls `on_ready` once those
  // signals are in its hands. The handler's threads must end before this object does.
  void Run(Handler& handler, const std::function<void()>& on_ready);

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace walnut::serve
