#include "fs/cli/import/kept_store.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <string>

#include "fs/util/clock.h"
#include "store/format/format.h"
#include "store/rocks/database.h"
#include "store/util/descriptor.h"

namespace lrufs::cli {
namespace {

constexpr const char* kExportMark = "lrufs.exported";

bool holds_xattrs(const store::InodeRecord& record) {
  const mode_t mode = record.attributes.mode;
  return (record.has_attachment && !S_ISLNK(mode)) || (S_ISDIR(mode) && !record.target.empty());
}

}  // namespace

Result<StoreSurvey> survey_store(const std::filesystem::path& folder) {
  const auto database = store::Database::open({folder / "db", store::Database::Mode::kRead});
  if (!database) return fail(database.error());
  const store::Timestamp present = cache::now();
  StoreSurvey survey;
  store::InodeRecord record;
  const auto take = [&](const store::Key& key, std::string_view bytes) -> Result<> {
    if (!key.is_record()) return {};
    const auto value = store::decode_record_value(bytes);
    if (!value || !store::decode_record(value->record, record)) {
      return fail(EBADMSG, "a record is malformed");
    }
    survey.has_xattrs = survey.has_xattrs || holds_xattrs(record);
    // A later time is from before the clock was set back.
    if (record.attributes.ctime <= present) {
      survey.last_change = std::max(survey.last_change, record.attributes.ctime);
    }
    return {};
  };
  return (*database)->scan({store::kRootInode}, std::nullopt, take).map([&] { return survey; });
}

bool hides_xattrs(const std::filesystem::path& point) {
  return ::getxattr(point.c_str(), "user.lrufs", nullptr, 0) < 0 && errno == EOPNOTSUPP;
}

Result<> mark_as_exported(const std::filesystem::path& folder, const std::filesystem::path& point) {
  const std::filesystem::path path = folder / kExportMark;
  ::unlink(path.c_str());
  const Descriptor mark(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  const std::string& text = point.native();
  if (mark && ::write(mark.get(), text.data(), text.size()) == std::ssize(text)) return {};
  return fail_system(errno, "cannot write " + path.string());
}

bool was_exported_to(const std::filesystem::path& folder, const std::filesystem::path& point) {
  std::ifstream mark(folder / kExportMark);
  std::string text;
  std::getline(mark, text, '\0');
  return text == point.native();
}

void forget_export(const std::optional<std::filesystem::path>& folder) {
  if (folder) ::unlink((*folder / kExportMark).c_str());
}

}  // namespace lrufs::cli
