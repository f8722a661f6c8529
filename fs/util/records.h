#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "store/format/coding.h"

// How one daemon leaves its state to the next: records, each a tag, a length and fields.
//
// A record is a struct with a `kTag` and a `fields()` that ties its members. A reader skips tags
// and trailing fields that it does not know, and fields that are missing keep their defaults. So a
// release may add either, but may never reuse a tag or change a field.
namespace lrufs::records {

template <typename T>
concept Scalar = std::is_integral_v<T> || std::is_enum_v<T>;

template <typename T>
void put(store::Encoder& out, const T& value) {
  if constexpr (Scalar<T>) {
    out.number(static_cast<std::uint64_t>(value));
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    out.text(value);
  } else {
    out.number(value.size());
    for (const auto& each : value) put(out, each);
  }
}

template <typename T>
void get(store::Decoder& in, T& value) {
  if (in.rest().empty()) return;
  if constexpr (Scalar<T>) {
    value = static_cast<T>(in.number());
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    value = in.text();
  } else {
    value.resize(in.number(in.rest().size()));
    for (auto& each : value) get(in, each);
  }
}

template <typename Record>
void append(std::string& out, Record record) {
  std::string body;
  store::Encoder fields(body);
  std::apply([&](const auto&... field) { (put(fields, field), ...); }, record.fields());
  store::Encoder frame(out);
  frame.number(Record::kTag);
  frame.text(body);
}

// Visits the records of one type, in order. Their string views point into `bytes`.
template <typename Record, typename Visit>
void each(std::string_view bytes, Visit visit) {
  for (store::Decoder in(bytes); !in.rest().empty();) {
    const std::uint64_t tag = in.number();
    store::Decoder body(in.text());
    if (tag != Record::kTag || !in.ok()) continue;
    Record record;
    std::apply([&](auto&... field) { (get(body, field), ...); }, record.fields());
    if (body.ok()) visit(record);
  }
}

template <typename Record>
std::optional<Record> last(std::string_view bytes) {
  std::optional<Record> found;
  each<Record>(bytes, [&](const Record& record) { found = record; });
  return found;
}

}  // namespace lrufs::records
