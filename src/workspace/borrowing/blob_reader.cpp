#include "workspace/borrowing/blob_reader.h"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <list>

#include "base/process.h"
#include "workspace/borrowing/libgit2.h"
#include "workspace/tree.h"

namespace paddock::workspace {
namespace {

// A request's first byte. An answer's says whether it is a result or an error's text.
enum Mark : char { AddPack = 'a', SearchBlob = 's', ReadLoan = 'r', Good = '+', Bad = '-' };

constexpr rlim_t max_reader_memory = 2048 * mib;
constexpr unsigned seconds_to_search = 10;
constexpr unsigned seconds_to_read = 120;
constexpr int max_idle_ms = 60'000;

class BlobServer {
 public:
  explicit BlobServer(std::string folder) : folder_(std::move(folder)) {}

  void add(const std::string& name) { ignore(open(name)); }

  Result<std::string> search(std::string_view blob) {
    if (!git_) return git_.error();
    for (auto pack = packs_.begin(); pack != packs_.end(); ++pack) {
      const auto bytes = pack->reader.blob(blob);
      // Once the keeper has put a copy in its place, the file that is open here may be written.
      if (!bytes || identity_of_both(pack->name) != pack->identity) continue;
      packs_.splice(packs_.begin(), packs_, pack);
      return pack->name + hash_of_file(hashes_of_chunks(*bytes));
    }
    return std::string();
  }

  Result<std::string> read(std::string_view request) {
    const std::optional<Loan> loan = Loan::decode(request);
    if (!loan) return fail("the request is not understood");
    ASSIGN(GitPack* const pack, open(loan->pack));
    ASSIGN(const std::string_view bytes, pack->blob(loan->blob));
    return std::string(
        bytes.substr(std::min(bytes.size(), loan->chunk * chunk_bytes), chunk_bytes));
  }

 private:
  struct OpenPack {
    std::string name;
    std::string identity;
    GitPack reader;
  };

  std::string identity_of_both(const std::string& name) const {
    const std::string stem = fmt::format("{}/{}", folder_, name);
    return identity_of(stem + ".pack") + identity_of(stem + ".idx");
  }

  Result<GitPack*> open(const std::string& name) {
    if (!git_) return git_.error();
    if (const auto found = std::ranges::find(packs_, name, &OpenPack::name); found != packs_.end())
      return &found->reader;
    std::string identity = identity_of_both(name);
    ASSIGN(GitPack reader, GitPack::open(*git_, fmt::format("{}/{}.idx", folder_, name)));
    packs_.push_back({name, std::move(identity), std::move(reader)});
    return &packs_.back().reader;
  }

  std::string folder_;
  Result<Libgit2> git_ = Libgit2::load();
  std::list<OpenPack> packs_;  // the last to have had a blob comes first
};

}  // namespace

int run_blob_reader(const std::string& folder) {
  const rlimit memory{max_reader_memory, max_reader_memory};
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_DATA, &memory);
  setrlimit(RLIMIT_CORE, &no_core);
  raise_descriptor_limit();
  BlobServer server(folder);
  while (wait_until_ready(STDIN_FILENO, POLLIN, max_idle_ms)) {
    const auto request = receive_framed(STDIN_FILENO);
    if (!request || request->empty()) break;
    const char kind = request->front();
    const std::string rest = request->substr(1);
    alarm(kind == ReadLoan ? seconds_to_read : seconds_to_search);
    if (kind == AddPack) {
      server.add(rest);
    } else {
      const auto answer = kind == SearchBlob ? server.search(rest) : server.read(rest);
      if (!send_framed(STDIN_FILENO,
                       answer ? char{Good} + *answer : char{Bad} + answer.error().message))
        break;
    }
    alarm(0);
  }
  return 0;
}

Result<BlobReader> BlobReader::start(const std::string& folder) {
  ASSIGN(Child process, Child::start(blob_reader_role, folder));
  return BlobReader(std::move(process));
}

Result<std::string> BlobReader::receive() {
  ASSIGN(std::string answer, process_.receive());
  const bool is_good = answer.starts_with(Good);
  answer.erase(0, 1);
  if (!is_good) return fail("{}", printable(answer));
  return answer;
}

Status BlobReader::add(const std::string& pack) {
  return process_.send(char{AddPack} + pack);
}

Status BlobReader::search(const std::string& blob) {
  return process_.send(char{SearchBlob} + blob);
}

Result<BlobReader::Found> BlobReader::next_answer() {
  ASSIGN(const std::string answer, receive());
  if (answer.size() < Loan::name_bytes) return Found();
  return Found{answer.substr(0, Loan::name_bytes), answer.substr(Loan::name_bytes)};
}

Result<std::string> BlobReader::read(const Loan& loan) {
  TRY(process_.send(char{ReadLoan} + loan.encode()));
  return receive();
}

}  // namespace paddock::workspace
