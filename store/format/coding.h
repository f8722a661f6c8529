#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

namespace lrufs::store {

// Appends the format's two kinds of field to a string.
class Encoder {
 public:
  explicit Encoder(std::string& out) : out_(out) {}

  // Seven bits to a byte, the lowest first.
  void number(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) out_.push_back(static_cast<char>(value | 0x80));
    out_.push_back(static_cast<char>(value));
  }

  // Short when `value` is near `base`, on either side.
  void difference(std::uint64_t value, std::uint64_t base) {
    const std::uint64_t step = value - base;
    number((step << 1) ^ (0 - (step >> 63)));
  }

  void text(std::string_view bytes) {
    number(bytes.size());
    out_.append(bytes);
  }

 private:
  std::string& out_;
};

// Reads what an Encoder wrote. After a bad field all others read as empty, so one check at the end
// is enough.
class Decoder {
 public:
  explicit Decoder(std::string_view in) : in_(in) {}

  std::uint64_t number(std::uint64_t most = std::numeric_limits<std::uint64_t>::max()) {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64 && !in_.empty(); shift += 7) {
      const auto byte = static_cast<std::uint8_t>(in_.front());
      in_.remove_prefix(1);
      if (shift == 63 && byte > 1) break;
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value <= most ? value : reject();
    }
    return reject();
  }

  std::uint32_t number32() {
    return static_cast<std::uint32_t>(number(std::numeric_limits<std::uint32_t>::max()));
  }

  std::uint64_t difference(std::uint64_t base) {
    const std::uint64_t folded = number();
    return base + ((folded >> 1) ^ (0 - (folded & 1)));
  }

  std::string_view text() {
    std::uint64_t size = number();
    if (size > in_.size()) size = reject();
    const std::string_view bytes = in_.substr(0, size);
    in_.remove_prefix(size);
    return bytes;
  }

  // Marks the input as bad.
  std::uint64_t reject() {
    ok_ = false;
    in_ = {};
    return 0;
  }

  [[nodiscard]] std::string_view rest() const { return in_; }
  [[nodiscard]] bool ok() const { return ok_; }
  // Whether every field was good, and nothing is left.
  [[nodiscard]] bool complete() const { return ok_ && in_.empty(); }

 private:
  std::string_view in_;
  bool ok_ = true;
};

}  // namespace lrufs::store
