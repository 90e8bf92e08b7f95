#include "jail/listening.h"

#include <fcntl.h>

#include <cstdlib>

#include "base/fd.h"

namespace paddock::jail {

Strings listening_ports() {
  // As the tables write them on a little-endian machine.
  const Strings reachable{"00000000", "0100007F", std::string(32, '0'),
                          "00000000000000000000000001000000", "0000000000000000FFFF00000100007F"};
  Strings ports;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    const auto file = open_file(table, O_RDONLY);
    // Listeners come first, so one read spares most of a busy jail's connections.
    std::string text(4096, '\0');
    const auto count = file ? read_some(file->get(), text.data(), text.size()) : file.error();
    text.resize(count ? *count : 0);
    for (const std::string& line : split(text, "\n")) {
      // The row's number, the local address and port, the remote ones, and the state.
      const Strings fields = split(line, " :");
      if (fields.size() < 6 || fields[5] != "0A" || !contains(reachable, fields[1])) continue;
      const std::string port = std::to_string(std::strtol(fields[2].c_str(), nullptr, 16));
      if (!contains(ports, port)) ports.push_back(port);
    }
  }
  return ports;
}

}  // namespace paddock::jail
