#pragma once

#include "base/histogram.h"
#include "contract/messages/commands.h"
#include "plan/file_plan.h"
#include "session/session.h"
#include "supervisor/factory.h"
#include "supervisor/supervisor.h"

namespace paddock::plan {
struct Plan;
}

namespace paddock::workspace {
class Guard;
}

namespace paddock::supervisor {

Result<BasePtr> base_to_start_on(const Facilities& facilities, const policy::Profile& profile);

// Gives sandboxes their jails.
class Starter {
 public:
  Starter(const Facilities& facilities, Registry& registry, Pool& pool, Factory& factory,
          Supervisor& supervisor, DiskQuotas& quotas)
      : facilities_(facilities),
        registry_(registry),
        pool_(pool),
        factory_(factory),
        supervisor_(supervisor),
        quotas_(quotas) {}

  // Returns once the command runs, and keeps its output for a viewer if the request attaches.
  Task<Result<std::shared_ptr<session::Process>>> start(EntryPtr entry, RunRequest request,
                                                        plan::Secrets secrets);
  // The same for a companion, which only its agent's jail has started.
  Task<Result<std::shared_ptr<session::Process>>> start_any(EntryPtr entry, RunRequest request,
                                                            plan::Secrets secrets);
  // Starts it unless it runs. Of several that ask together, the first starts it.
  Task<Status> ensure_running(EntryPtr entry, RunRequest request, plan::Secrets secrets = {});
  // What a start with this request would give the jail. Nothing is started.
  Task<Result<contract::Preview>> preview(EntryPtr entry, RunRequest request,
                                          plan::Secrets secrets);
  // The sandbox's jail; a new one, if a service has stopped the last as idle.
  Task<Result<std::shared_ptr<session::Session>>> awake(EntryPtr entry);

  // Sets everything going that serves and watches a jail, new or taken over.
  std::shared_ptr<session::Session> open_session(const EntryPtr& entry,
                                                 session::Session::Parts parts,
                                                 plan::HostFiles files);

  const Histogram& start_times() const { return start_times_; }

 private:
  Task<Result<std::shared_ptr<session::Process>>> start_locked(EntryPtr entry, RunRequest request,
                                                               plan::Secrets secrets);
  Task<Result<std::shared_ptr<session::Process>>> launch(EntryPtr entry, RunRequest request,
                                                         plan::Secrets secrets);
  Task<Result<Sandbox>> under_present_grants(Entry& entry);
  Task<Result<plan::Plan>> prepare(const Sandbox& sandbox, const RunRequest& request,
                                   plan::Secrets secrets, BasePtr& base, egress::Vault& vault);
  Task<Result<Strings>> names_for_a_new_jail(std::string id);
  Task<Result<std::unique_ptr<jail::Connection>>> get_jail(const Sandbox& sandbox,
                                                           const jail::Spec& spec, bool& warm);
  Strings notices_of_the_host(const jail::Connection& jail);

  const Facilities& facilities_;
  Registry& registry_;
  Pool& pool_;
  Factory& factory_;
  Supervisor& supervisor_;
  Histogram start_times_;
  DiskQuotas& quotas_;
  bool told_of_the_host_ = false;
  bool told_of_the_keyring_ = false;
};

}  // namespace paddock::supervisor
