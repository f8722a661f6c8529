#include "fs/daemon/handover/terms.h"

#include <unistd.h>

#include <cerrno>

namespace lrufs::handover {

Result<Terms> read_terms(std::string_view bytes) {
  const std::optional<Terms> terms = records::last<Terms>(bytes);
  if (terms && terms->version <= kStateVersion) return *terms;
  return fail(EPROTO,
              "the daemon is of a newer release, whose state this one cannot read; to go back, "
              "unmount and mount again");
}

std::vector<std::string> aws_variables() {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::string_view(*entry).starts_with("AWS_")) variables.emplace_back(*entry);
  }
  return variables;
}

}  // namespace lrufs::handover
