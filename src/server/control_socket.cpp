#include "server/control_socket.h"

#include <sys/stat.h>
#include <unistd.h>
#include "base/unix_socket.h"
#include "workspace/tree.h"

namespace paddock::server {
namespace {

// Any local user can connect to a service, and none may use up its descriptors.
constexpr size_t max_connections_per_user = 2048;

}  // namespace

Status ControlSocket::listen() {
  Fd socket = std::move(activated_);
  if (!socket) {
    ASSIGN(socket, listen_unix(path_));
    identity_ = workspace::identity_of(path_);
    if (config_.is_service() && chmod(path_.c_str(), 0666) != 0)
      return os_error("cannot open up {}", path_);
  }
  if (listener_) listener_->close();
  listener_ = std::make_shared<AsyncFd>(std::move(socket));
  loop_.spawn(accept_all(listener_));
  return done;
}

void ControlSocket::withdraw() const {
  // In a state folder that was made anew, the path may be another daemon's.
  if (workspace::identity_of(path_) == identity_) unlink(path_.c_str());
}

Task<> ControlSocket::accept_all(std::shared_ptr<AsyncFd> listener) {
  for (;;) {
    auto socket = co_await listener->accept();
    if (!socket) co_return;
    loop_.spawn(serve(std::move(*socket)));
  }
}

Task<> ControlSocket::serve(Fd socket) {
  const api::Peer peer = api::examine_peer(socket.get());
  if (config_.is_service() && open_by_uid_[peer.uid] >= max_connections_per_user) co_return;
  ++open_by_uid_[peer.uid];
  const auto connection = connections_.admit(std::move(socket), peer);
  // A reader of output may pause for as long as it likes.
  co_await connections_.converse(*connection, forever);
  connections_.dismiss(connection);
  if (--open_by_uid_[peer.uid] == 0) open_by_uid_.erase(peer.uid);
}

}  // namespace paddock::server
