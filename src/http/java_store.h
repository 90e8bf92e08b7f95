#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace paddock::http {

// The certificates of a PEM bundle as a Java key store. The format is JKS, which every release of
// Java reads whatever its default is, and which needs no certificate to be parsed.
std::string java_store_of(std::string_view bundle);

// Where the store that mirrors a bundle lies.
std::string java_store_file(const std::string& bundle_file);

// Brings that file up to date.
Status publish_java_store(const std::string& bundle_file);

}  // namespace paddock::http
