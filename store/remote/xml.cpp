#include "store/remote/xml.h"

#include <expat.h>

#include <memory>

namespace lrufs::remote {
namespace {

// Far more than any answer of S3's needs. With them, and no entities, memory stays bounded.
constexpr std::size_t kLongestXmlPath = 256;
constexpr std::size_t kMostXmlElements = 50'000;

struct XmlReader {
  XML_Parser parser;
  std::multimap<std::string, std::string, std::less<>>& texts;
  std::string path;
  std::string text;

  static XmlReader& of(void* self) { return *static_cast<XmlReader*>(self); }

  static void on_start(void* self, const char* name, const char** /*attributes*/) {
    XmlReader& reader = of(self);
    reader.path += '/';
    reader.path += name;
    reader.text.clear();
    if (reader.path.size() > kLongestXmlPath || reader.texts.size() > kMostXmlElements) {
      XML_StopParser(reader.parser, XML_FALSE);
    }
  }

  static void on_text(void* self, const char* text, int size) { of(self).text.append(text, size); }

  static void on_end(void* self, const char* /*name*/) {
    XmlReader& reader = of(self);
    reader.texts.emplace(reader.path.substr(1), std::move(reader.text));
    reader.text.clear();
    reader.path.erase(reader.path.rfind('/'));
  }

  static void on_doctype(void* self, const char* /*name*/, const char* /*system*/,
                         const char* /*public*/, int /*has_subset*/) {
    XML_StopParser(of(self).parser, XML_FALSE);
  }
};

}  // namespace

Xml::Xml(std::string_view document) {
  // A server that is slow to join an upload's parts sends blanks first.
  document.remove_prefix(std::min(document.find('<'), document.size()));
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(
      XML_ParserCreate(nullptr), XML_ParserFree);
  if (!parser) return;
  XmlReader reader{parser.get(), texts_};
  XML_SetUserData(parser.get(), &reader);
  XML_SetElementHandler(parser.get(), XmlReader::on_start, XmlReader::on_end);
  XML_SetCharacterDataHandler(parser.get(), XmlReader::on_text);
  XML_SetStartDoctypeDeclHandler(parser.get(), XmlReader::on_doctype);
  if (XML_Parse(parser.get(), document.data(), static_cast<int>(document.size()), XML_TRUE) !=
      XML_STATUS_OK) {
    texts_.clear();
  }
}

std::vector<std::string> Xml::all(std::string_view path) const {
  std::vector<std::string> found;
  for (auto [at, end] = texts_.equal_range(path); at != end; ++at) found.push_back(at->second);
  return found;
}

std::string Xml::first(std::string_view path) const {
  const auto [at, end] = texts_.equal_range(path);
  return at == end ? "" : at->second;
}

std::string xml_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '&' || c == '<' || c == '>') {
      escaped += "&#" + std::to_string(c) + ";";
    } else {
      escaped += c;
    }
  }
  return escaped;
}

}  // namespace lrufs::remote
