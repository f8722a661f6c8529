#include "tests/crossings/rulebook.h"

#include <array>

namespace lrufs::crossings {
namespace {

constexpr std::array<ThemeText, 16> kThemes{{
    {kKeep, "keep *.keep\nkeep k/\n", "x.keep y.keep", "k"},
    {kGroup, "group g?/\n", "", "g1 g2"},
    {kStem, "stem *.data *.lock\nseries *.lock\n", "r.data r.lock r_0.data r_0.lock", ""},
    {kSidecar, "sidecar *-wal\n", "a-wal b-wal", ""},
    {kAtomic, "atomic *.x\n", "a.x b.x", ""},
    {kShare, "share *.s\n", "a.s", ""},
    {kSplit, "split flat/\n", "", "flat"},
    {kMarker, "marker M\n", "M", ""},
    {kPointer, "pointer *.ptr *.val\n", "i.ptr v.val w.val", ""},
    {kTether, "tether *.lnk\n", "a.lnk b.lnk", ""},
    {kQuota, "quota /q?/=400B\nquota /q?/n/=200B\n", "", "q1 q2 n"},
    {kDefaults, "", "v-cache v-atime a.part", "__pycache__"},
    {kLogins, "", "settings.xml ccache.conf CACHEDIR.TAG", ".m2"},
    {kCheckouts, "", "pyvenv.cfg", ".git"},
    {kModels, "", "", "models--a models--b blobs"},
    {kWheels, "", "a.http", "wheels-v1 archive-v0"},
}};

bool strip(std::string_view& name, std::string_view suffix) {
  if (!name.ends_with(suffix)) return false;
  name.remove_suffix(suffix.size());
  return true;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace

std::span<const ThemeText> all_themes() {
  return kThemes;
}

std::string user_rules(Themes rules) {
  std::string text;
  for (const ThemeText& each : kThemes) {
    if ((rules & each.theme) != 0) text += each.rules;
  }
  return text;
}

bool Rulebook::is_group(std::string_view parent, std::string_view name) const {
  if ((rules & kGroup) != 0 && (name == "g1" || name == "g2")) return true;
  return (rules & kDefaults) != 0 && (name.starts_with("models--") || parent == "archive-v0");
}

bool Rulebook::is_marker(std::string_view name) const {
  return name == ".git" || name == "pyvenv.cfg" || ((rules & kMarker) != 0 && name == "M");
}

bool Rulebook::user_keeps(std::string_view name, bool is_folder) const {
  return (rules & kKeep) != 0 && (name.ends_with(".keep") || (is_folder && name == "k"));
}

bool Rulebook::default_keeps(std::string_view parent, std::string_view name) const {
  return (rules & kDefaults) != 0 &&
         (name == "ccache.conf" || (parent == ".m2" && name == "settings.xml"));
}

std::string Rulebook::stem_key(std::string_view path, std::string_view name, const Has& has) const {
  if ((rules & (kSidecar | kDefaults)) != 0) strip(name, "-wal");
  if ((rules & kStem) != 0 && (strip(name, ".data") || strip(name, ".lock"))) {
    return name == "r_0" && !has("r_0.lock") ? "user r_0" : "user r";
  }
  if ((rules & kDefaults) != 0) {
    if (strip(name, "-cache") || strip(name, "-atime")) return "jax";
    if (contains(path, "wheels-v1/") && !strip(name, ".http")) strip(name, ".lock");
  }
  return std::string(name);
}

std::uint64_t Rulebook::quota_of(std::string_view path) const {
  if ((rules & kQuota) == 0) return 0;
  if (path == "q1" || path == "q2") return 400;
  return path == "q1/n" || path == "q2/n" ? 200 : 0;
}

bool may_be_kept(std::string_view name) {
  return name.ends_with(".keep") || name == "k" || name == "settings.xml" ||
         name == "ccache.conf" || name == "CACHEDIR.TAG";
}

bool may_be_tether(std::string_view path) {
  return contains(path, ".lnk") || contains(path, "wheels-v1/") || contains(path, "blobs/");
}

}  // namespace lrufs::crossings
