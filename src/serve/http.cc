// The one file that sees Boost, which is slow to compile. One thread serves all sockets, so nothing here has a lock.
#include "serve/http.h"

#include <sys/resource.h>

#include <array>
#include <csignal>
#include <list>
#include <utility>  // Boost 1.74 needs it first.

#define BOOST_BEAST_USE_STD_STRING_VIEW
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "core/errors.h"

// Asio returns each error code as well as setting the one that it is given.
// NOLINTBEGIN(bugprone-unused-return-value)
namespace walnut::serve {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using Clock = std::chrono::steady_clock;
using Failure = boost::system::error_code;

constexpr std::chrono::milliseconds kSweepTime(100);   // How often deadlines are looked at.
constexpr std::chrono::milliseconds kLingerTime(500);  // For a client to read a refusal while it is still sending.
constexpr size_t kSmallBodyBytes = 16 << 10;           // These are always let in.
constexpr int64_t kSpareFiles = 128;                   // Half for connections that are being turned away.

// Returns how many connections there are descriptors for.
int64_t MakeRoomFor(int64_t connections) {
  rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::clamp<rlim_t>(connections + kSpareFiles, files.rlim_cur, files.rlim_max);
  setrlimit(RLIMIT_NOFILE, &files);
  return std::clamp<int64_t>(static_cast<int64_t>(files.rlim_cur) - kSpareFiles, 1, connections);
}

class Connection;

// What all connections share.
struct Hub {
  HttpOptions options;
  asio::io_context io{1};
  Handler* handler = nullptr;
  std::list<Connection> connections;
  int64_t admitted = 0;   // The others are being turned away.
  size_t body_bytes = 0;  // Promised to large bodies.
  bool is_stopping = false;
  std::array<char, 64 << 10> scratch;
};

// Waits for exactly one thing at any time (its socket or the handler), and removes itself when it is done.
class Connection {
 public:
  Connection(Hub& hub, tcp::socket socket) : hub_(hub), socket_(std::move(socket)) {}

  void Start(std::list<Connection>::iterator place) {
    place_ = place;
    Failure failure;
    socket_.set_option(tcp::no_delay(true), failure);
    socket_.non_blocking(true, failure);
    if (hub_.admitted >= hub_.options.most_connections) {
      return Refuse(503, fmt::format("the server has its limit of {} connections", hub_.options.most_connections));
    }
    is_admitted_ = true;
    hub_.handler->OnConnections(++hub_.admitted);
    Begin();
  }

  // At a stop, an idle client gets a moment for a request that is already on its way.
  void Sweep(Clock::time_point now) {
    if (hub_.is_stopping && is_idle_) deadline_ = std::min(deadline_, now + kSweepTime);
    Failure ignored;
    if (now >= deadline_) socket_.cancel(ignored);
  }

 private:
  void Begin() {
    parser_.emplace();
    parser_->header_limit(HttpOptions::kMostHeaderBytes);
    parser_->body_limit(HttpOptions::kMostBodyBytes);
    header_bytes_ = 0;
    has_header_ = false;
    is_head_ = false;
    is_idle_ = true;
    deadline_ = Clock::now() + hub_.options.idle_time;
    input_.empty() ? Read() : Parse();
  }

  void Read() {
    socket_.async_read_some(asio::buffer(chunk_), [this](const Failure& failure, size_t size) {
      if (failure == asio::error::operation_aborted && !is_idle_) return RefuseAsSlow();
      if (failure) return Close();
      input_.append(chunk_.data(), size);
      Parse();
    });
  }

  void Parse() {
    if (std::exchange(is_idle_, false)) deadline_ = Clock::now() + hub_.options.transfer_time;
    Failure failure;
    size_t used = 0;
    while (!failure && !parser_->is_done() && used < input_.size()) {
      used += parser_->put(asio::buffer(input_) + used, failure);
      if (!failure && parser_->is_header_done() && !std::exchange(has_header_, true) && !AcceptHeader()) return;
    }
    input_.erase(0, used);
    if (!has_header_) header_bytes_ += used;
    if (failure == http::error::body_limit) return RefuseAsLarge();
    const size_t waiting = has_header_ ? (parser_->is_done() ? 0 : input_.size()) : header_bytes_ + input_.size();
    if (failure == http::error::header_limit || waiting > HttpOptions::kMostHeaderBytes) {
      return Refuse(431,
                    fmt::format("the URL and the headers pass the limit of {} bytes", HttpOptions::kMostHeaderBytes));
    }
    if (failure && failure != http::error::need_more) return Refuse(400, "this is not HTTP/1.1: " + failure.message());
    if (parser_->is_done()) return Dispatch();
    Clock::now() < deadline_ ? Read() : RefuseAsSlow();
  }

  // Returns false after a refusal.
  bool AcceptHeader() {
    const auto& header = parser_->get();
    is_head_ = header.method() == http::verb::head;
    const size_t size = parser_->chunked() ? HttpOptions::kMostBodyBytes : parser_->content_length().value_or(0);
    if (header.count(http::field::host) > 1 || header.count(http::field::origin) > 1) {
      Refuse(400, "the request has more than one Host or Origin");
    } else if (header.count(http::field::transfer_encoding) > 0 && !parser_->chunked()) {
      Refuse(400, "the only Transfer-Encoding that the server knows is chunked");
    } else if (size > HttpOptions::kMostBodyBytes) {
      RefuseAsLarge();
    } else if (size > kSmallBodyBytes && hub_.body_bytes + size > HttpOptions::kMostBytesOfAllBodies) {
      Refuse(503, "too many large requests are arriving at once");
    } else {
      body_bytes_ = size > kSmallBodyBytes ? size : 0;
      hub_.body_bytes += body_bytes_;
      Failure ignored;
      if (boost::beast::iequals(header[http::field::expect], "100-continue")) {
        socket_.write_some(asio::buffer(std::string_view("HTTP/1.1 100 Continue\r\n\r\n")), ignored);
      }
      return true;
    }
    return false;
  }

  void Dispatch() {
    auto& message = parser_->get();
    Request request = {.method = std::string(message.method_string()),
                       .target = std::string(message.target()),
                       .host = std::string(message[http::field::host]),
                       .authorization = std::string(message[http::field::authorization]),
                       .body = std::move(message.body())};
    if (message.count(http::field::origin) > 0) request.origin = std::string(message[http::field::origin]);
    deadline_ = Clock::time_point::max();
    hub_.handler->Handle(std::move(request), [this](Response response) {
      asio::post(hub_.io, [this, response = std::move(response)] {
        Write(response, parser_->keep_alive() && !hub_.is_stopping);
      });
    });
  }

  void RefuseAsSlow() {
    Refuse(408, fmt::format("the request took over {} ms to arrive", hub_.options.transfer_time.count()));
  }

  void RefuseAsLarge() {
    Refuse(413, fmt::format("the body passes the limit of {} bytes", HttpOptions::kMostBodyBytes));
  }

  void Refuse(int status, std::string_view message) { Write(hub_.handler->Refuse(status, message), false); }

  void Write(const Response& response, bool keeps_alive) {
    hub_.body_bytes -= std::exchange(body_bytes_, 0);
    output_ = fmt::format(
        "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nCache-Control: no-store\r\n"
        "X-Content-Type-Options: nosniff\r\nConnection: {}\r\n{}\r\n{}",
        response.status, std::string_view(http::obsolete_reason(static_cast<http::status>(response.status))),
        response.content_type, response.body.size(), keeps_alive ? "keep-alive" : "close", response.headers,
        is_head_ ? std::string_view() : response.body);
    deadline_ = Clock::now() + hub_.options.transfer_time;
    asio::async_write(socket_, asio::buffer(output_), [this, keeps_alive](const Failure& failure, size_t) {
      if (failure) return Close();
      std::string().swap(output_);
      if (keeps_alive) return Begin();
      Failure ignored;
      socket_.shutdown(tcp::socket::shutdown_send, ignored);
      deadline_ = Clock::now() + kLingerTime;
      Linger();
    });
  }

  // Closing with bytes unread would reset the connection, and the client could lose the answer.
  void Linger() {
    socket_.async_read_some(asio::buffer(hub_.scratch), [this](const Failure& failure, size_t) {
      const bool is_crowded = std::ssize(hub_.connections) > hub_.options.most_connections + kSpareFiles / 2;
      failure || is_crowded || Clock::now() >= deadline_ ? Close() : Linger();
    });
  }

  void Close() {
    hub_.body_bytes -= body_bytes_;
    if (is_admitted_) hub_.handler->OnConnections(--hub_.admitted);
    hub_.connections.erase(place_);
  }

  Hub& hub_;
  tcp::socket socket_;
  std::list<Connection>::iterator place_;
  Clock::time_point deadline_;
  std::optional<http::request_parser<http::string_body>> parser_;
  std::array<char, 4096> chunk_;
  std::string input_;  // Read, and not yet parsed.
  std::string output_;
  size_t header_bytes_ = 0;
  size_t body_bytes_ = 0;  // Its share of the hub's.
  bool is_admitted_ = false;
  bool is_idle_ = false;
  bool has_header_ = false;
  bool is_head_ = false;
};

}  // namespace

class HttpServer::Loop {
 public:
  explicit Loop(const HttpOptions& options) {
    hub_.options = options;
    hub_.options.most_connections = MakeRoomFor(options.most_connections);
    try {
      // A literal address is taken as it is, so that only a name is looked up.
      Failure is_a_name;
      tcp::endpoint endpoint(asio::ip::make_address(options.host, is_a_name), options.port);
      if (is_a_name) endpoint.address(tcp::resolver(hub_.io).resolve(options.host, "0").begin()->endpoint().address());
      acceptor_.open(endpoint.protocol());
      acceptor_.set_option(tcp::acceptor::reuse_address(true));
      acceptor_.bind(endpoint);
      acceptor_.non_blocking(true);
      endpoint_ = acceptor_.local_endpoint();
    } catch (const boost::system::system_error& error) {
      throw CannotListen(error.code());
    }
  }

  const tcp::endpoint& endpoint() const { return endpoint_; }

  void Run(Handler& handler, const std::function<void()>& on_ready) {
    Failure failure;
    acceptor_.listen(tcp::acceptor::max_listen_connections, failure);
    if (failure) throw CannotListen(failure);
    hub_.handler = &handler;
    signals_.add(SIGTERM);
    signals_.add(SIGINT);
    AwaitSignal();
    Sweep();
    on_ready();
    hub_.io.run();
  }

 private:
  Error CannotListen(const Failure& failure) const {
    return IoError("cannot listen on {}, port {}: {}. Choose another with --host or --port", Quoted(hub_.options.host),
                   hub_.options.port, failure.message());
  }

  void Adopt(tcp::socket socket) {
    const auto place = hub_.connections.emplace(hub_.connections.end(), hub_, std::move(socket));
    place->Start(place);
  }

  // After a failure, such as for want of descriptors, the next sweep starts it again.
  void Accept() {
    is_accepting_ = true;
    acceptor_.async_accept([this](const Failure& failure, tcp::socket socket) {
      is_accepting_ = false;
      if (failure) return;
      Adopt(std::move(socket));
      if (!hub_.is_stopping) Accept();
    });
  }

  // One timer for all, since setting one for each request would cost more than parsing it.
  void Sweep() {
    const Clock::time_point now = Clock::now();
    for (Connection& connection : hub_.connections) connection.Sweep(now);
    if (!is_accepting_ && !hub_.is_stopping) Accept();
    if (!is_accepting_ && hub_.connections.empty()) return hub_.io.stop();
    timer_.expires_after(kSweepTime);
    timer_.async_wait([this](const Failure&) { Sweep(); });
  }

  void AwaitSignal() {
    signals_.async_wait([this](const Failure& failure, int number) {
      if (failure) return;
      number == SIGHUP ? hub_.handler->OnHangup() : Stop();
      AwaitSignal();
    });
  }

  void Stop() {
    hub_.is_stopping = true;
    Failure failure;
    signals_.remove(SIGTERM, failure);  // So that a second one ends the process.
    signals_.remove(SIGINT, failure);
    for (int64_t waiting = 0; !failure && waiting < hub_.options.most_connections; ++waiting) {
      tcp::socket socket = acceptor_.accept(failure);
      if (!failure) Adopt(std::move(socket));
    }
    acceptor_.close(failure);
  }

  Hub hub_;
  tcp::acceptor acceptor_{hub_.io};
  asio::steady_timer timer_{hub_.io};
  asio::signal_set signals_{hub_.io, SIGHUP};
  tcp::endpoint endpoint_;
  bool is_accepting_ = false;
};

HttpServer::HttpServer(const HttpOptions& options) : loop_(std::make_unique<Loop>(options)) {}

HttpServer::~HttpServer() = default;

std::string HttpServer::url() const {
  const asio::ip::address address = loop_->endpoint().address();
  const std::string host = address.is_v6() ? fmt::format("[{}]", address.to_string()) : address.to_string();
  return fmt::format("http://{}:{}", host, loop_->endpoint().port());
}

bool HttpServer::is_on_loopback() const { return loop_->endpoint().address().is_loopback(); }

void HttpServer::Run(Handler& handler, const std::function<void()>& on_ready) { loop_->Run(handler, on_ready); }

}  // namespace walnut::serve
// NOLINTEND(bugprone-unused-return-value)
