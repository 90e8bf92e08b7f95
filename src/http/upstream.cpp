#include "http/upstream.h"

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "http/curl_driver.h"

namespace paddock::http {
namespace {

// What is held in each direction before the faster side is made to wait.
constexpr size_t window = 128 * kib;
constexpr size_t max_reply_head = 256 * kib;
// Long enough for a model that thinks before its first byte.
constexpr Duration idle_timeout = 15min;

std::string bracketed(const std::string& host) {
  return contains(host, ":") ? "[" + host + "]" : host;
}

// One exchange, shared by the task that feeds the upload and the body that drains the reply.
class Transfer {
 public:
  Transfer(CurlDriver& driver, Request request)
      : driver_(driver), curl_(driver.library()), request_(std::move(request)) {}
  Transfer(const Transfer&) = delete;
  ~Transfer() {
    driver_.remove(easy_);
    curl_.easy_cleanup(easy_);
    for (curl_slist* list : lists_) curl_.slist_free_all(list);
  }

  Status start(const std::string& pool, const std::string& roots_file) {
    if (easy_ == nullptr || request_.destination.addresses.empty()) return fail("nowhere to send");
    set_destination(pool, roots_file);
    set_request();
    set(CURLOPT_HEADERFUNCTION, on_header);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, on_download);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_ERRORBUFFER, error_text_.data());
    if (!configured_ || !driver_.add(easy_, [this](CURLcode code) { on_finished(code); })) {
      return fail("libcurl refused the request");
    }
    watch_ = request_.abandoned->on_cancel([this] { end(fail("the client went away")); });
    return done;
  }

  void end(Status outcome) {
    if (outcome_) return;
    outcome_ = std::move(outcome);
    driver_.remove(easy_);
    changed_.notify();
  }

  static Task<> feed(std::shared_ptr<Transfer> self) {
    while (self->request_.body && !self->outcome_ && !self->upload_complete_) {
      if (self->upload_.size() - self->uploaded_ >= window) {
        co_await self->changed_.wait();
      } else {
        self->take_upload(co_await self->request_.body->read());
      }
    }
  }

  Task<Result<Response>> head() {
    while (!head_complete_ && !outcome_) co_await wait();
    if (head_complete_) co_return std::move(response_);
    co_return outcome_ && !*outcome_ ? outcome_->error() : fail("the server sent no reply");
  }

  Task<Result<std::string_view>> read() {
    delivered_.clear();
    while (download_.empty() && !outcome_) co_await wait();
    if (download_.empty() && outcome_ && !*outcome_) co_return outcome_->error();
    std::swap(delivered_, download_);
    resume(CURLPAUSE_RECV);
    co_return std::string_view(delivered_);
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    configured_ = curl_.easy_setopt(easy_, option, value) == CURLE_OK && configured_;
  }

  void set_list(CURLoption option, const Strings& items) {
    curl_slist*& list = lists_.emplace_back(nullptr);
    for (const std::string& item : items) list = curl_.slist_append(list, item.c_str());
    set(option, list);
  }

  void set_destination(const std::string& pool, const std::string& roots_file) {
    const Destination& to = request_.destination;
    const std::string url =
        fmt::format("{}://{}:{}/", to.tls ? "https" : "http", bracketed(to.host), to.port);
    set(CURLOPT_URL, url.c_str());
    // libcurl connects to a made-up name that stands for exactly these addresses and this pool.
    // It asks no resolver, and reuses no connection that was checked for somebody else.
    Strings addresses;
    for (const Address& address : to.addresses) addresses.push_back(bracketed(address.text()));
    std::sort(addresses.begin(), addresses.end());
    const std::string list = join(addresses, ",");
    const std::string alias = hex(sha256({pool, " ", list})).substr(0, 32) + ".invalid";
    set_list(CURLOPT_CONNECT_TO, {fmt::format("::{}:{}", alias, to.port)});
    set_list(CURLOPT_RESOLVE, {fmt::format("+{}:{}:{}", alias, to.port, list)});
    alias_ = alias;
    set(CURLOPT_PROXY, "");
    set(CURLOPT_CAINFO, roots_file.c_str());
    // With a folder of roots, libcurl would parse the file again for each connection.
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    set(CURLOPT_CONNECTTIMEOUT, 30L);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
  }

  void set_request() {
    Headers& headers = request_.headers;
    headers.remove_hop_by_hop();
    if (request_.needs_plain_reply) {
      headers.set("Accept-Encoding", "identity");
      // Should the server compress anyway, libcurl decodes the reply or fails the transfer.
      set(CURLOPT_ACCEPT_ENCODING, "identity");
    }
    Strings lines{"Expect:"};
    if (!headers.has("accept")) lines.emplace_back("Accept:");
    for (const auto& [name, value] : headers) {
      lines.push_back(value.empty() ? name + ";" : fmt::format("{}: {}", name, value));
    }
    set_list(CURLOPT_HTTPHEADER, lines);
    set(CURLOPT_REQUEST_TARGET, request_.target.c_str());
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (request_.method == "HEAD") {
      set(CURLOPT_NOBODY, 1L);
    } else if (request_.body) {
      const auto length = request_.body->length();
      set(CURLOPT_UPLOAD, 1L);
      set(CURLOPT_INFILESIZE_LARGE, length ? static_cast<curl_off_t>(*length) : curl_off_t{-1});
      set(CURLOPT_READFUNCTION, on_upload);
      set(CURLOPT_READDATA, this);
      set(CURLOPT_SEEKFUNCTION, on_rewind);
      set(CURLOPT_SEEKDATA, this);
    }
  }

  Task<> wait() {
    const bool in_time = co_await changed_.wait(idle_timeout);
    if (!in_time) end(fail(Fault::Timeout, "no data for {}", format_duration(idle_timeout)));
  }

  void resume(unsigned direction) {
    if (outcome_ || (paused_ & direction) == 0) return;
    paused_ &= ~direction;
    const CURLcode code = curl_.easy_pause(easy_, static_cast<int>(paused_));
    if (code != CURLE_OK) on_finished(code);
  }

  void take_upload(const Result<std::string_view>& piece) {
    if (!piece) {
      end(piece.error().within("the request's body was cut"));
      return;
    }
    // The start is kept for as long as is cheap, so that libcurl can send the request again when
    // a pooled connection turns out to be dead.
    if (uploaded_ > 4 * window) {
      upload_.erase(0, std::exchange(uploaded_, 0));
      can_rewind_ = false;
    }
    upload_ += *piece;
    upload_complete_ = piece->empty();
    resume(CURLPAUSE_SEND);
  }

  void take_header(std::string_view line) {
    if (line.starts_with("HTTP/")) {
      const std::string_view rest = trim(line.substr(std::min(line.find(' '), line.size())));
      response_ = Response();
      response_.status = static_cast<int>(parse_number(rest.substr(0, 3)).value_or(502));
      response_.reason = printable(trim(rest.substr(std::min<size_t>(3, rest.size()))));
    } else if (trim(line).empty()) {
      head_complete_ = response_.status >= 200;
      changed_.notify();
    } else if (const size_t colon = line.find(':');
               colon != std::string_view::npos &&
               is_word(line.substr(0, colon), "!#$%&'*+-.^_`|~")) {
      response_.headers.add(line.substr(0, colon),
                            replace_all(trim(line.substr(colon + 1)), "\r", " "));
    }
  }

  static size_t on_header(char* data, size_t /*one*/, size_t size, void* pointer) {
    auto& self = *static_cast<Transfer*>(pointer);
    self.head_bytes_ += size;
    if (self.head_bytes_ > max_reply_head) return 0;
    if (!self.head_complete_) self.take_header({data, size});
    return size;
  }

  static size_t on_download(char* data, size_t /*one*/, size_t size, void* pointer) {
    auto& self = *static_cast<Transfer*>(pointer);
    if (self.download_.size() >= window) {
      self.paused_ |= CURLPAUSE_RECV;
      return CURL_WRITEFUNC_PAUSE;
    }
    self.download_.append(data, size);
    self.changed_.notify();
    return size;
  }

  static size_t on_upload(char* buffer, size_t /*one*/, size_t size, void* pointer) {
    auto& self = *static_cast<Transfer*>(pointer);
    const size_t count = self.upload_.copy(buffer, size, self.uploaded_);
    self.uploaded_ += count;
    self.changed_.notify();
    if (count > 0 || self.upload_complete_) return count;
    self.paused_ |= CURLPAUSE_SEND;
    return CURL_READFUNC_PAUSE;
  }

  static int on_rewind(void* pointer, curl_off_t offset, int origin) {
    auto& self = *static_cast<Transfer*>(pointer);
    if (!self.can_rewind_ || offset != 0 || origin != SEEK_SET) return CURL_SEEKFUNC_CANTSEEK;
    self.uploaded_ = 0;
    return CURL_SEEKFUNC_OK;
  }

  void on_finished(CURLcode code) {
    const char* text = error_text_[0] != 0 ? error_text_.data() : curl_.easy_strerror(code);
    end(code == CURLE_OK ? Status(done)
                         : Error{replace_all(text, alias_, request_.destination.host)});
  }

  CurlDriver& driver_;
  const CurlLibrary& curl_;
  Request request_;
  CURL* easy_ = curl_.easy_init();
  std::vector<curl_slist*> lists_;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  std::string alias_;
  bool configured_ = true;
  unsigned paused_ = 0;

  std::string upload_;
  size_t uploaded_ = 0;
  bool upload_complete_ = false;
  bool can_rewind_ = true;

  Response response_;
  size_t head_bytes_ = 0;
  bool head_complete_ = false;
  std::string download_;
  std::string delivered_;

  std::optional<Status> outcome_;
  Signal changed_;
  Cleanup watch_;
};

class ReplyBody final : public Body {
 public:
  ReplyBody(std::shared_ptr<Transfer> transfer, std::optional<std::uint64_t> length)
      : transfer_(std::move(transfer)), length_(length) {}
  ReplyBody(const ReplyBody&) = delete;
  ~ReplyBody() override { transfer_->end(Error{"the reply was dropped"}); }

  Task<Result<std::string_view>> read() override { return transfer_->read(); }
  std::optional<std::uint64_t> length() const override { return length_; }

 private:
  std::shared_ptr<Transfer> transfer_;
  std::optional<std::uint64_t> length_;
};

}  // namespace

Upstream::Upstream(Loop& loop, std::unique_ptr<CurlDriver> driver, std::string roots_file)
    : loop_(loop), driver_(std::move(driver)), roots_file_(std::move(roots_file)) {}

Upstream::~Upstream() = default;

Result<std::unique_ptr<Upstream>> Upstream::create(Loop& loop, std::string roots_file) {
  ASSIGN(const CurlLibrary curl, CurlLibrary::load());
  return std::unique_ptr<Upstream>(
      new Upstream(loop, std::make_unique<CurlDriver>(loop, curl), std::move(roots_file)));
}

Task<Result<Response>> Upstream::send(Request request, std::string pool) {
  const bool decodes = request.needs_plain_reply;
  const auto transfer = std::make_shared<Transfer>(*driver_, std::move(request));
  CO_TRY(transfer->start(pool, roots_file_));
  loop_.spawn(Transfer::feed(transfer));
  CO_ASSIGN(Response response, co_await transfer->head());

  Headers& headers = response.headers;
  const bool decoded = decodes && headers.has("content-encoding");
  if (decoded) headers.remove("content-encoding");
  if (decoded || headers.has("transfer-encoding") || headers.count("content-length") > 1) {
    headers.remove("content-length");
  }
  response.body =
      std::make_unique<ReplyBody>(transfer, parse_number(headers.get("content-length")));
  headers.remove_hop_by_hop();
  headers.remove("alt-svc");  // it would send clients to QUIC, which a jail cannot reach
  co_return response;
}

}  // namespace paddock::http
