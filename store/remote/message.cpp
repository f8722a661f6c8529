#include "store/remote/message.h"

#include <fmt/format.h>

#include <cctype>

namespace lrufs::remote {
namespace {

std::string percent_encoded(std::string_view text, std::string_view spared) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte < 0x80 && std::isalnum(byte) != 0) || spared.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

}  // namespace

std::string encoded_path(const Request& request) {
  return percent_encoded(request.path, "-._~/");
}

std::string encoded_query(const Request& request) {
  std::string query;
  for (const auto& [name, value] : request.query) {
    if (!query.empty()) query += '&';
    query += name + "=" + percent_encoded(value, "-._~");
  }
  return query;
}

}  // namespace lrufs::remote
