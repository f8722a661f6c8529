#include "fs/handover/terms.h"

#include <cerrno>

namespace lrufs::handover {

Result<Terms> read_terms(std::string_view bytes) {
  const std::optional<Terms> terms = records::last<Terms>(bytes);
  if (terms && terms->version <= kStateVersion) return *terms;
  return fail(EPROTO,
              "the daemon is of a newer release, whose state this one cannot read; to go back, "
              "unmount and mount again");
}

}  // namespace lrufs::handover
