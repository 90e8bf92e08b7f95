#pragma once

#include "server/exposition.h"
#include "server/health.h"
#include "store/figures.h"
#include "supervisor/lifecycle.h"

namespace paddock::server {

// The daemon's figures for Prometheus. Every label's value is a word of Paddock's own or a name in
// the configuration, so neither an agent nor a caller can add a series.
class Metrics {
 public:
  Metrics(const Facilities& facilities, const supervisor::Lifecycle& lifecycle, Health& health);

  void count_reload(bool succeeded) { ++(succeeded ? good_reloads_ : bad_reloads_); }
  // While the database does not answer, its figures are the last that it gave.
  Task<std::string> render();

 private:
  Task<Status> read_database();
  void add_activity(Exposition& out) const;

  const Facilities& facilities_;
  const supervisor::Lifecycle& lifecycle_;
  Health& health_;
  Probe reading_;
  store::Figures figures_;
  std::int64_t good_reloads_ = 0;
  std::int64_t bad_reloads_ = 0;
};

}  // namespace paddock::server
