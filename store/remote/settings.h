#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "store/remote/keys.h"
#include "store/util/error.h"

namespace lrufs::remote {

struct Location {
  std::string bucket;
  std::string prefix;  // empty, or ends in a slash
};

// Reads "s3://BUCKET/PREFIX".
Result<Location> parse_location(std::string_view url);

// Refuses what is not "http://[USER:PASSWORD@]HOST[:PORT]", or the same with https.
Result<> check_proxy(std::string_view url);

// Where requests go. Nothing here but the location may reach a log or an error message.
struct Settings {
  Location location;
  std::string scheme;     // "http" or "https"
  std::string host;       // with the port, and with the bucket under virtual-host addressing
  std::string base_path;  // stands before the slash and the key
  std::string region;
  std::filesystem::path ca_bundle;  // empty for the system's
  std::function<Keys()> keys;       // reads the files anew, because temporary keys get replaced
  std::string credential_process;   // a command that gives the keys instead; empty for none
  std::string proxy;                // a URL; empty for none
};

// Gives the value of a variable, or "" if it is not set.
using Environment = std::function<std::string(const char* name)>;
std::string process_environment(const char* name);

// Follows the AWS_* variables, then the credentials and config files. It contacts nobody.
Result<Settings> load_settings(std::string_view url,
                               const Environment& environment = process_environment);

}  // namespace lrufs::remote
