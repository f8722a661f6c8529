// usage: lrufs-relay OWN_PORT SERVER_PORT
//
// Stands for a distant network between two ports on loopback, until it is killed.

#include "tests/unit/remote/relay.h"

#include <unistd.h>

#include <string>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const lrufs::test::Relay relay(std::stoi(argv[2]), {}, std::stoi(argv[1]));
  return ::pause();
}
