// The HTTP/1.1 transport. The rest of the server sees plain requests and responses, and no sockets.
#pragma once

#include <atomic>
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
  std::string host;    // From the Host header, unless the request line has an absolute URL.
  std::optional<std::string> origin;
  std::string authorization;
  std::string body;
  bool has_requested_method = false;  // Whether there is an Access-Control-Request-Method header.

  // Becomes true once the client can no longer receive an answer. It may be null, and is valid until the response.
  const std::atomic<bool>* is_abandoned = nullptr;

  std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
};

struct Response {
  int status = 200;
  std::string body;
  std::string_view content_type = "application/json";  // Must point to a string literal.
  std::string headers;                                 // Extra header lines, each with its CRLF. Never a client's text.
};

// Sends the response to one request. It must be called exactly once, from any thread.
using Responder = std::function<void(Response)>;

// Receives the server's requests. Its methods run on the thread that serves all sockets, so they must neither block nor
// throw.
class Handler {
 public:
  virtual ~Handler() = default;

  virtual void Handle(Request request, Responder respond) = 0;

  // Is called before a large body is read. Returns a response if the body is not needed, as after a wrong token.
  virtual std::optional<Response> Screen(const Request& head) = 0;

  // Returns the response for a connection that fails before it yields a request, such as by sending malformed HTTP.
  // `head` has the headers that have arrived so far.
  virtual Response Refuse(const Request& head, int status, std::string_view message) = 0;

  virtual void OnConnections(int64_t count) = 0;
  virtual void OnHangup() = 0;
};

struct HttpOptions {
  static constexpr size_t kMostHeaderBytes = 16 << 10;  // Includes the request line.
  static constexpr size_t kMostBodyBytes = 4 << 20;
  static constexpr size_t kSmallBodyBytes = 16 << 10;

  std::string host = "127.0.0.1";
  uint16_t port = 8080;  // Zero lets the system pick.
  int64_t most_connections = 4096;
  size_t most_bytes_of_all_bodies = 256 << 20;      // Small bodies do not count.
  std::chrono::milliseconds idle_time{60'000};      // Between requests.
  std::chrono::milliseconds transfer_time{10'000};  // For one request to arrive, or one response to leave.
};

class HttpServer {
 public:
  // Binds the address, or throws Io.
  explicit HttpServer(const HttpOptions& options);
  ~HttpServer();

  std::string url() const;
  bool is_on_loopback() const;

  // Serves until SIGTERM or SIGINT, and then until the requests in flight are answered. Calls `on_ready` once it has
  // installed handlers for those signals. The handler's threads must end before this object is destroyed.
  void Run(Handler& handler, const std::function<void()>& on_ready);

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace walnut::serve
