#include "triggers/result_webhook.h"

#include "http/signatures.h"
#include "triggers/outbound.h"

namespace paddock::triggers {

Task<Status> post_result(const Facilities& facilities, const config::Trigger& trigger,
                         const store::Job& job) {
  Secret key;
  if (trigger.url_secret) {
    CO_ASSIGN(const Secret text, co_await read_secret(facilities, trigger.url_secret));
    CO_ASSIGN(key, http::webhook_key(text.reveal()));
  }
  JsonObject result = member(job.progress, "result").as_object();
  result.erase("interrupted");
  result.insert({{"type", "run.finished"},
                 {"trigger", job.origin},
                 {"delivery", text_of(job.task, "delivery")}});
  const std::string body = to_text(result);
  http::Headers headers;
  // A receiver drops what has an id that it has seen.
  const std::string id =
      flag_of(job.progress, "redelivered") ? fmt::format("{}-{}", job.lane, job.id) : job.lane;
  http::sign_webhook(headers, key, id, now_ms() / 1000, body);
  CO_ASSIGN(const auto reply, co_await post_json(facilities, trigger.url, headers, body));
  if (reply.status / 100 != 2) co_return fail("its URL answered {}", reply.status);
  co_return done;
}

}  // namespace paddock::triggers
