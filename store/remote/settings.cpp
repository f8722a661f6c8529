#include "store/remote/settings.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <fstream>
#include <initializer_list>
#include <map>

#include "store/remote/iso_time.h"

namespace lrufs::remote {
namespace {

using Profile = std::map<std::string, std::string>;

std::string trimmed(std::string_view text) {
  const auto first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1));
}

bool is_word(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char c) {
    return std::isalnum(c) != 0 || punctuation.find(static_cast<char>(c)) != std::string_view::npos;
  });
}

bool has_control(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return c < 0x20 || c == 0x7f; });
}

std::string first_set(std::initializer_list<std::string> choices) {
  const auto* found = std::ranges::find_if_not(choices, &std::string::empty);
  return found == choices.end() ? "" : *found;
}

// One section of an INI file. The indented settings under "s3 =" count as the section's own.
Profile read_section(const std::filesystem::path& file, const std::string& section) {
  Profile profile;
  std::ifstream lines(file);
  bool inside = false;
  for (std::string raw; std::getline(lines, raw);) {
    if (raw.starts_with("\xef\xbb\xbf")) raw.erase(0, 3);  // a byte order mark
    const std::string line = trimmed(raw);
    const auto equals = line.find('=');
    if (line.starts_with('[')) {
      inside = trimmed(line.substr(1, line.find(']') - 1)) == section;
    } else if (inside && equals != std::string::npos) {
      const auto comment = std::min(line.find(" #", equals), line.find(" ;", equals));
      profile[trimmed(line.substr(0, equals))] =
          trimmed(line.substr(0, comment).substr(equals + 1));
    }
  }
  return profile;
}

struct ProfileFiles {
  std::string name;
  std::filesystem::path credentials;
  std::filesystem::path config;

  // The credentials file outranks the config file.
  [[nodiscard]] Profile read() const {
    Profile profile = read_section(credentials, name);
    profile.merge(read_section(config, "profile " + name));
    if (name == "default") profile.merge(read_section(config, name));
    return profile;
  }
};

// The daemon leaves the directory in which it was started.
std::filesystem::path anchored(const std::string& path) {
  std::error_code ignored;
  return path.empty() ? std::filesystem::path() : std::filesystem::absolute(path, ignored);
}

ProfileFiles find_profile(const Environment& environment) {
  const std::string home = environment("HOME");
  const auto file = [&](const char* variable, const char* name) {
    return anchored(first_set({environment(variable), home.empty() ? "" : home + "/.aws/" + name}));
  };
  return {first_set({environment("AWS_PROFILE"), "default"}),
          file("AWS_SHARED_CREDENTIALS_FILE", "credentials"), file("AWS_CONFIG_FILE", "config")};
}

Result<std::function<Keys()>> key_source(const Environment& environment,
                                         const ProfileFiles& files) {
  Keys keys{trimmed(environment("AWS_ACCESS_KEY_ID")),
            trimmed(environment("AWS_SECRET_ACCESS_KEY")),
            trimmed(environment("AWS_SESSION_TOKEN")), Keys::Source::kEnvironment,
            parse_iso_time(trimmed(environment("AWS_CREDENTIAL_EXPIRATION")))};
  if (keys.id.empty() != keys.secret.empty()) {
    return fail(EINVAL, "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither");
  }
  if (has_control(keys.id + keys.token)) {
    return fail(EINVAL, "AWS_ACCESS_KEY_ID or AWS_SESSION_TOKEN has a line break; set it again");
  }
  if (!keys.id.empty()) return [keys] { return keys; };
  return [files] {
    Profile profile = files.read();
    return Keys{profile["aws_access_key_id"], profile["aws_secret_access_key"],
                profile["aws_session_token"], Keys::Source::kFile};
  };
}

Result<> set_endpoint(Settings& settings, std::string_view url) {
  const auto refusal = fail(
      EINVAL, "the S3 endpoint is not a plain URL; set AWS_ENDPOINT_URL to https://HOST[:PORT]");
  if (!url.starts_with("http://") && !url.starts_with("https://")) return refusal;
  settings.scheme = url.substr(0, url.find(':'));
  url.remove_prefix(settings.scheme.size() + 3);
  while (url.ends_with('/')) url.remove_suffix(1);
  settings.host = url.substr(0, url.find('/'));
  settings.base_path = url.substr(settings.host.size());
  if (!is_word(settings.host, ".-_:[]") || !is_word(settings.base_path + "/", ".-_/")) {
    return refusal;
  }
  return {};
}

std::string amazon_endpoint(const std::string& region) {
  return "https://s3." + region + ".amazonaws.com" + (region.starts_with("cn-") ? ".cn" : "");
}

// Amazon's certificate covers one more label, so a bucket with dots has to go in the path.
bool fits_host_name(std::string_view bucket) {
  return bucket.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}

}  // namespace

Result<Location> parse_location(std::string_view url) {
  const auto refusal = fail(EINVAL, "--remote takes s3://BUCKET or s3://BUCKET/PREFIX");
  if (!url.starts_with("s3://") || has_control(url)) return refusal;
  url.remove_prefix(5);
  while (url.ends_with('/')) url.remove_suffix(1);

  Location location{std::string(url.substr(0, url.find('/'))), ""};
  if (!is_word(location.bucket, ".-_") || location.bucket.starts_with('.')) return refusal;
  const std::string rest = std::string(url.substr(location.bucket.size())) + "/";
  for (const char* ambiguous : {"//", "/./", "/../"}) {
    if (rest.find(ambiguous) != std::string::npos) {
      return fail(EINVAL, "the prefix of --remote has an empty, '.' or '..' part; remove it");
    }
  }
  location.prefix = rest.substr(1);
  return location;
}

// libcurl takes any other scheme for a SOCKS proxy.
Result<> check_proxy(std::string_view url) {
  const auto refusal = fail(EINVAL,
                            "--remote-proxy takes http://HOST:PORT or "
                            "http://USER:PASSWORD@HOST:PORT; write a sign in the password as %XX");
  if (!url.starts_with("http://") && !url.starts_with("https://")) return refusal;
  url.remove_prefix(url.find(':') + 3);
  if (url.ends_with('/')) url.remove_suffix(1);
  if (const std::size_t at = url.find('@'); at != std::string_view::npos) {
    if (!is_word(url.substr(0, at), "-._~%!$&'()*+,;=:")) return refusal;
    url.remove_prefix(at + 1);
  }
  return is_word(url, ".-_:[]") ? Result<>() : refusal;
}

std::string process_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Result<Settings> load_settings(std::string_view url, const Environment& environment) {
  auto location = parse_location(url);
  if (!location) return fail(location.error());
  const ProfileFiles files = find_profile(environment);
  Profile profile = files.read();
  // Going on without the profile would send requests to Amazon that were meant for its endpoint.
  if (profile.empty() && files.name != "default") {
    return fail(EINVAL,
                "AWS_PROFILE names no profile of the AWS credentials or config file; "
                "correct or unset it");
  }
  auto keys = key_source(environment, files);
  if (!keys) return fail(keys.error());

  Settings settings{.location = *location, .keys = *keys};
  if (settings.keys().id.empty()) settings.credential_process = profile["credential_process"];
  settings.ca_bundle = anchored(first_set({environment("AWS_CA_BUNDLE"), profile["ca_bundle"]}));
  settings.region = first_set({environment("AWS_REGION"), environment("AWS_DEFAULT_REGION"),
                               profile["region"], "us-east-1"});
  if (!is_word(settings.region, "-_")) {
    return fail(EINVAL, "the AWS region is not a region's name; set AWS_REGION, as to eu-west-1");
  }

  const std::string endpoint =
      first_set({environment("AWS_ENDPOINT_URL_S3"), environment("AWS_ENDPOINT_URL"),
                 profile["endpoint_url"]});
  if (endpoint.empty() && profile.contains("services")) {
    return fail(EINVAL,
                "the AWS profile takes its endpoint from a 'services' section, which lrufs "
                "does not read; set AWS_ENDPOINT_URL");
  }
  auto valid = set_endpoint(settings, first_set({endpoint, amazon_endpoint(settings.region)}));
  if (!valid) return fail(valid.error());

  const std::string& style = profile["addressing_style"];
  if (style == "virtual" ||
      (style != "path" && endpoint.empty() && fits_host_name(location->bucket))) {
    settings.host = location->bucket + "." + settings.host;
  } else {
    settings.base_path += "/" + location->bucket;
  }
  return settings;
}

}  // namespace lrufs::remote
