#pragma once

#include "contract/fields.h"

namespace paddock::contract {

// One route of the control API. routes.h has them all.
struct Operation {
  std::string_view method;
  std::string_view path;  // with each parameter's name in braces
  std::string_view id;
  std::string_view summary;
  std::string_view scopes = "admin";  // any one of them
  // A route that names no sandbox needs a token that reaches them all, unless it sees to that.
  bool minds_reach = false;
  bool for_operators = false;  // a service's operator may name another's sandbox, as CALLER/NAME
  int status = 0;              // of a success; 0: 200, or 204 without a body
  int empty_status = 0;        // of another success, which has no body
  std::string_view header;     // one that the request may have
  // The type of a body that is not the request, which is then in the query.
  std::string_view upload;
  bool request_is_first_line = false;  // of the upload
  std::string_view other_replies;      // types of content beside the JSON, or in its place
  std::string_view description;

  bool names_sandbox() const { return path.starts_with("/v1/sandboxes/{sandbox}"); }
  bool has_query() const {
    return method == "GET" || method == "DELETE" || (!upload.empty() && !request_is_first_line);
  }
  // The parameters, if the segments of a request's path are this route's.
  std::optional<Strings> match(const Strings& segments) const;
};

// A request as HTTP has it.
struct Invocation {
  std::string method;
  std::string target;
  std::string body;
};

template <class Reply>
struct InvocationFor : Invocation {
  InvocationFor&& uploading(std::string_view bytes) && {
    body += bytes;
    return std::move(*this);
  }
};

// A member that has its default is left out, so an earlier daemon takes what it can honour.
Invocation invocation_of(const Operation& operation, const Strings& parameters,
                         const Fields& request, const Fields& defaults);

// From the query of a request's target. A parameter that is unknown or empty is skipped.
Status read_query(std::string_view target, const Fields& fields);

template <Described Request, Described Reply>
struct Route : Operation {
  // Takes the path's parameters in order, and the request unless that has only defaults.
  template <class... Arguments>
  InvocationFor<Reply> operator()(const Arguments&... arguments) const {
    Strings parameters;
    Request request;
    (take(arguments, parameters, request), ...);
    return {invocation_of(*this, parameters, request.fields(), Request().fields())};
  }

 private:
  static void take(std::string_view text, Strings& parameters, Request& /*request*/) {
    parameters.emplace_back(text);
  }
  static void take(std::int64_t number, Strings& parameters, Request& /*request*/) {
    parameters.push_back(std::to_string(number));
  }
  static void take(const Request& given, Strings& /*parameters*/, Request& request) {
    request = given;
  }
};

}  // namespace paddock::contract
