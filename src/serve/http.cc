// The one file that sees Boost, which is slow to compile. One thread serves all sockets, so nothing here has a lock.
#include "serve/http.h"

#include <poll.h>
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
#include "serve/http_text.h"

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
constexpr int64_t kSpareFiles = 128;                   // Half for connections that are being turned away.

// Returns how many connections there are descriptors for.
int64_t MakeRoomFor(int64_t connections) {
  rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::clamp<rlim_t>(connections + kSpareFiles, files.rlim_cur, files.rlim_max);
  setrlimit(RLIMIT_NOFILE, &files);
  return std::clamp<int64_t>(static_cast<int64_t>(files.rlim_cur) - kSpareFiles, 1, connections);
}

constexpr std::string_view kResponseStart = "HTTP/1.1 ";

// Beast's string body reserves the whole Content-Length at once. This one grows with the bytes that arrive.
struct GrowingBody : http::string_body {
  struct reader : http::string_body::reader {
    using http::string_body::reader::reader;
    void init(const boost::optional<uint64_t>&, Failure& failure) { failure = {}; }
  };
};

// Returns all of a request but its body.
Request HeadOf(const http::request_header<>& header) {
  Request head = {.method = std::string(header.method_string()),
                  .target = std::string(header.target()),
                  .host = std::string(header[http::field::host]),
                  .authorization = std::string(header[http::field::authorization]),
                  .has_requested_method = header.count(http::field::access_control_request_method) > 0};
  if (header.count(http::field::origin) > 0) head.origin = std::string(header[http::field::origin]);
  return head;
}

class Connection;

// What all connections share.
struct Hub {
  HttpOptions options;
  asio::io_context io{1};
  Handler* handler = nullptr;
  std::list<Connection> connections;
  int64_t admitted = 0;   // The others are being turned away.
  size_t body_bytes = 0;  // What has arrived of the large bodies that are not yet answered.
  bool is_stopping = false;
  HttpDate date;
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
    if (is_with_handler_ && !is_abandoned_) is_abandoned_ = HasClientGone();
    Failure ignored;
    if (now >= deadline_) socket_.cancel(ignored);
  }

 private:
  // A client that has closed its socket looks just like one that has only shut down its sending side, and still waits
  // for the answer. Sending tells them apart, since a closed socket replies with a reset. Every response starts with
  // the same bytes, so those can go ahead of the rest.
  bool HasClientGone() {
    pollfd state = {.fd = socket_.native_handle(), .events = POLLRDHUP};
    if (poll(&state, 1, 0) <= 0) return false;
    if (sent_ahead_ == 0) {
      Failure ignored;
      sent_ahead_ = socket_.write_some(asio::buffer(kResponseStart), ignored);
      poll(&state, 1, 0);
    }
    return (state.revents & (POLLERR | POLLHUP)) != 0;
  }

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
    // Some clients send an empty line after a body. It starts no request (RFC 9112, section 2.2).
    if (is_idle_) {
      input_.erase(0, EmptyLineBytes(input_));
      if (input_.empty() || input_ == "\r") return Clock::now() < deadline_ ? Read() : Close();
    }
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
    if (!CountBody()) return Refuse(503, "too many large requests are arriving at once");
    if (parser_->is_done()) return Dispatch();
    Clock::now() < deadline_ ? Read() : RefuseAsSlow();
  }

  // Returns false if the request has been answered without its body.
  bool AcceptHeader() {
    const auto& header = parser_->get();
    is_head_ = header.method() == http::verb::head;
    request_ = HeadOf(header);
    const uint64_t size = parser_->content_length().value_or(0);
    // HTTP/1.0 has no interim responses (RFC 9110, section 10.1.1).
    const bool awaits_continue = header.version() >= 11 && !parser_->is_done() &&
                                 boost::beast::iequals(header[http::field::expect], "100-continue");
    // An answer before the body ends the connection, which is not worth it for a small body that is on its way.
    const bool is_screened = awaits_continue || parser_->chunked() || size > HttpOptions::kSmallBodyBytes;
    if (header.count(http::field::host) > 1 || header.count(http::field::origin) > 1) {
      Refuse(400, "the request has more than one Host or Origin");
    } else if (header.count(http::field::transfer_encoding) > 0 && !parser_->chunked()) {
      Refuse(400, "the only Transfer-Encoding that the server knows is chunked");
    } else if (!SplitAbsoluteUrl(request_)) {
      Refuse(400, "an absolute URL needs a host, and no user name");
    } else if (size > HttpOptions::kMostBodyBytes) {
      RefuseAsLarge();
    } else if (std::optional<Response> answer = is_screened ? hub_.handler->Screen(request_) : std::nullopt) {
      Write(*std::move(answer), false);
    } else {
      Failure ignored;
      if (awaits_continue) socket_.write_some(asio::buffer(std::string_view("HTTP/1.1 100 Continue\r\n\r\n")), ignored);
      return true;
    }
    return false;
  }

  // Adds what has arrived of a large body to the total of all connections. Returns false if that passes the limit.
  bool CountBody() {
    const size_t size = parser_->get().body().size();
    if (size <= HttpOptions::kSmallBodyBytes) return true;
    hub_.body_bytes += size - std::exchange(body_bytes_, size);
    return hub_.body_bytes <= hub_.options.most_bytes_of_all_bodies;
  }

  void Dispatch() {
    request_.body = std::move(parser_->get().body());
    request_.is_abandoned = &is_abandoned_;
    deadline_ = Clock::time_point::max();
    is_with_handler_ = true;
    hub_.handler->Handle(std::move(request_), [this](Response response) {
      asio::post(hub_.io, [this, response = std::move(response)]() mutable {
        is_with_handler_ = false;
        // HTTP/1.0 has no chunks, so whatever follows them cannot be trusted (RFC 9112, section 6.1).
        const bool is_suspect = parser_->chunked() && parser_->get().version() < 11;
        Write(std::move(response), parser_->keep_alive() && !is_suspect && !hub_.is_stopping);
      });
    });
  }

  void RefuseAsSlow() {
    Refuse(408, fmt::format("the request took over {} ms to arrive", hub_.options.transfer_time.count()));
  }

  void RefuseAsLarge() {
    Refuse(413, fmt::format("the body passes the limit of {} bytes", HttpOptions::kMostBodyBytes));
  }

  void Refuse(int status, std::string_view message) {
    Write(hub_.handler->Refuse(parser_ ? HeadOf(parser_->get()) : Request(), status, message), false);
  }

  // The body is not copied, since a batch's has megabytes and all other connections would wait.
  void Write(Response response, bool keeps_alive) {
    hub_.body_bytes -= std::exchange(body_bytes_, 0);
    parser_.reset();  // This frees the body of a refused request.
    const std::string content = response.status == 204 ? std::string()
                                                       : fmt::format("Content-Type: {}\r\nContent-Length: {}\r\n",
                                                                     response.content_type, response.body.size());
    output_head_ = fmt::format(
        "{}{} {}\r\nDate: {}\r\n{}Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n"
        "Connection: {}\r\n{}\r\n",
        kResponseStart.substr(std::exchange(sent_ahead_, 0)), response.status,
        std::string_view(http::obsolete_reason(static_cast<http::status>(response.status))),
        hub_.date.Of(std::time(nullptr)), content, keeps_alive ? "keep-alive" : "close", response.headers);
    if (!is_head_) output_body_ = std::move(response.body);
    deadline_ = Clock::now() + hub_.options.transfer_time;
    const std::array<asio::const_buffer, 2> output = {asio::buffer(output_head_), asio::buffer(output_body_)};
    asio::async_write(socket_, output, [this, keeps_alive](const Failure& failure, size_t) {
      if (failure) return Close();
      std::string().swap(output_body_);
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
  std::optional<http::request_parser<GrowingBody>> parser_;
  Request request_;  // It is filled in before the body, so that a trailer cannot pass for a header.
  std::array<char, 4096> chunk_;
  std::string input_;  // Read, and not yet parsed.
  std::string output_head_;
  std::string output_body_;
  size_t sent_ahead_ = 0;  // How much of the next response HasClientGone has sent.
  size_t header_bytes_ = 0;
  size_t body_bytes_ = 0;  // Its share of the hub's.
  bool is_admitted_ = false;
  bool is_idle_ = false;
  bool has_header_ = false;
  bool is_head_ = false;
  bool is_with_handler_ = false;
  std::atomic<bool> is_abandoned_ = false;  // The handler's threads read this.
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
