#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace lrufs::remote {

// The text in an XML answer, by the path of its element, as "Error/Code". An answer that is not
// well formed has no elements.
class Xml {
 public:
  explicit Xml(std::string_view document);

  [[nodiscard]] std::vector<std::string> all(std::string_view path) const;
  // "" if there is none.
  [[nodiscard]] std::string first(std::string_view path) const;

 private:
  std::multimap<std::string, std::string, std::less<>> texts_;
};

// `text`, safe between tags.
std::string xml_escaped(std::string_view text);

}  // namespace lrufs::remote
