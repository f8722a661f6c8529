// A shared library for a test to load from the cache.
extern "C" int twice(int number) {
  return 2 * number;
}
