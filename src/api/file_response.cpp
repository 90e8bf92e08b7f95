#include "api/file_response.h"

#include <unistd.h>

#include "base/spool.h"

namespace paddock::api {
namespace {

class FileBody final : public http::Body {
 public:
  FileBody(Workers& workers, Fd file)
      : workers_(workers), file_(std::move(file)), size_(lseek(file_.get(), 0, SEEK_END)) {}

  Task<Result<std::string_view>> read() override {
    const auto work = [this] { return read_part(file_.get(), offset_, mib); };
    CO_ASSIGN(part_, co_await workers_.run(work));
    offset_ += part_.size();
    co_return std::string_view(part_);
  }
  std::optional<std::uint64_t> length() const override { return size_; }

 private:
  Workers& workers_;
  Fd file_;
  std::uint64_t size_;
  std::uint64_t offset_ = 0;
  std::string part_;
};

}  // namespace

http::Response file_response(Workers& workers, Fd file) {
  http::Response response;
  response.headers.add("Content-Type", "application/octet-stream");
  response.body = std::make_unique<FileBody>(workers, std::move(file));
  return response;
}

}  // namespace paddock::api
