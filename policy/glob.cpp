#include "policy/glob.h"

#include <algorithm>
#include <array>
#include <utility>

namespace lrufs::policy {
namespace {

// Each class as pairs of first and last character, so that no locale has a say.
constexpr std::array<std::pair<std::string_view, std::string_view>, 12> kNamedClasses{{
    {"[:alnum:]", "09AZaz"},
    {"[:alpha:]", "AZaz"},
    {"[:blank:]", "\t\t  "},
    {"[:cntrl:]", "\x01\x1f\x7f\x7f"},
    {"[:digit:]", "09"},
    {"[:graph:]", "!~"},
    {"[:lower:]", "az"},
    {"[:print:]", " ~"},
    {"[:punct:]", "!/:@[`{~"},
    {"[:space:]", "\t\r  "},
    {"[:upper:]", "AZ"},
    {"[:xdigit:]", "09AFaf"},
}};

unsigned byte_of(char c) {
  return static_cast<unsigned char>(c);
}

void add_range(ByteSet& set, char first, char last) {
  for (unsigned byte = byte_of(first); byte <= byte_of(last); ++byte) set.set(byte);
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Takes one character, and the backslash before it, off `text`, which is not empty.
tl::expected<char, std::string> take_literal(std::string_view& text) {
  if (take_prefix(text, "\\") && text.empty()) {
    return tl::unexpected<std::string>(
        R"(has a backslash with nothing to escape; write \\ for a backslash)");
  }
  const char literal = text.front();
  text.remove_prefix(1);
  return literal;
}

bool take_named_class(std::string_view& text, ByteSet& set) {
  for (const auto& [name, ranges] : kNamedClasses) {
    if (!take_prefix(text, name)) continue;
    for (std::size_t i = 0; i < ranges.size(); i += 2) add_range(set, ranges[i], ranges[i + 1]);
    return true;
  }
  return false;
}

// Takes what follows a `[` off `text`, up to and with the `]`.
tl::expected<ByteSet, std::string> take_class(std::string_view& text) {
  const bool negated = take_prefix(text, "!") || take_prefix(text, "^");
  ByteSet set;
  do {  // a `]` in first place is a member
    if (text.empty()) {
      return tl::unexpected<std::string>(R"(has a [ without a ]; write \[ for a bracket)");
    }
    if (take_named_class(text, set)) continue;
    if (text.starts_with("[:") && text.find(":]", 2) == text.find(']') - 1) {
      return tl::unexpected<std::string>(
          "names an unknown class; use one such as [:digit:] or [:alpha:]");
    }
    const auto first = take_literal(text);
    if (!first) return tl::unexpected(first.error());
    auto last = first;
    if (text.size() > 1 && text[1] != ']' && take_prefix(text, "-")) last = take_literal(text);
    if (!last) return tl::unexpected(last.error());
    if (std::max(byte_of(*first), byte_of(*last)) > 0x7f) {
      return tl::unexpected<std::string>(
          "has a letter of several bytes in [ ]; write a rule for each letter");
    }
    if (*first > *last) {
      return tl::unexpected<std::string>("has a range that runs backwards; swap its ends");
    }
    add_range(set, *first, *last);
  } while (!take_prefix(text, "]"));
  return negated ? ~set : set;
}

}  // namespace

tl::expected<NamePattern, std::string> NamePattern::parse(std::string_view text) {
  NamePattern pattern;
  pattern.pieces_.emplace_back();
  while (!text.empty()) {
    if (take_prefix(text, "*")) {
      if (!pattern.has_star() || !pattern.pieces_.back().empty()) pattern.pieces_.emplace_back();
      continue;
    }
    Place place;
    if (take_prefix(text, "?")) {
      place.allowed.set();
    } else if (take_prefix(text, "[")) {
      const auto members = take_class(text);
      if (!members) return tl::unexpected(members.error());
      place.allowed = *members;
    } else {
      const auto literal = take_literal(text);
      if (!literal) return tl::unexpected(literal.error());
      place.allowed.set(byte_of(*literal));
      place.literal = *literal;
    }
    pattern.pieces_.back().push_back(place);
    ++pattern.min_length_;
  }
  return pattern;
}

bool NamePattern::begins(const Piece& piece, std::string_view text) {
  for (std::size_t i = 0; i < piece.size(); ++i) {
    if (!piece[i].allowed[byte_of(text[i])]) return false;
  }
  return true;
}

std::size_t NamePattern::find(const Piece& piece, std::string_view text) {
  for (std::size_t at = 0; at + piece.size() <= text.size(); ++at) {
    if (const auto& lead = piece.front().literal) {
      at = text.find(*lead, at);
      if (at > text.size() - piece.size()) break;
    }
    if (begins(piece, text.substr(at))) return at;
  }
  return std::string_view::npos;
}

std::optional<std::string_view> NamePattern::match(std::string_view name) const {
  if (name.size() < min_length_ || (!has_star() && name.size() > min_length_)) return std::nullopt;
  if (!begins(pieces_.front(), name)) return std::nullopt;
  if (!has_star()) return std::string_view{};

  const std::size_t tail = name.size() - pieces_.back().size();
  if (!begins(pieces_.back(), name.substr(tail))) return std::nullopt;
  std::string_view rest = name.substr(0, tail).substr(pieces_.front().size());
  std::string_view starred = rest;
  for (std::size_t i = 1; i + 1 < pieces_.size(); ++i) {
    const std::size_t at = find(pieces_[i], rest);
    if (at == std::string_view::npos) return std::nullopt;
    if (i == 1) starred = rest.substr(0, at);
    rest.remove_prefix(at + pieces_[i].size());
  }
  return starred;
}

std::optional<char> NamePattern::last_byte() const {
  return pieces_.back().empty() ? std::nullopt : pieces_.back().back().literal;
}

std::optional<std::string> NamePattern::fill(std::string_view text) const {
  if (pieces_.size() != 2) return std::nullopt;
  std::string name;
  for (const Piece& piece : pieces_) {
    for (const Place& place : piece) {
      if (!place.literal) return std::nullopt;
      name += *place.literal;
    }
    name += std::exchange(text, {});
  }
  return name;
}

tl::expected<Glob, std::string> Glob::parse(std::string_view text) {
  Glob glob;
  glob.directories_only = text.ends_with('/');
  if (glob.directories_only) text.remove_suffix(1);
  bool at_any_depth = text.find('/') == std::string_view::npos;
  take_prefix(text, "/");
  if (text.empty()) {
    return tl::unexpected<std::string>("names nothing in the mount; write * for everything");
  }

  for (bool more = true; more;) {
    const std::string_view name = text.substr(0, text.find('/'));
    text.remove_prefix(name.size());
    more = take_prefix(text, "/");
    if (name.empty() || name == "." || name == "..") {
      return tl::unexpected<std::string>(
          "has //, . or .. in it; write the plain path from the mount's root");
    }
    // A last `**` needs no case of its own: as `*` it matches all in the directory, and what
    // matches a directory holds beneath it.
    if (more && name.size() > 1 && name.find_first_not_of('*') == std::string_view::npos) {
      at_any_depth = true;
      continue;
    }
    auto pattern = NamePattern::parse(name);
    if (!pattern) return tl::unexpected(pattern.error());
    glob.parts.push_back({std::move(*pattern), std::exchange(at_any_depth, false)});
  }
  return glob;
}

}  // namespace lrufs::policy
