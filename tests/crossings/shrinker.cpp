#include "tests/crossings/shrinker.h"

namespace lrufs::crossings {
namespace {

class Shrinker {
 public:
  Shrinker(Fault fault, std::chrono::seconds time) : best(std::move(fault)), end_(now() + time) {}

  void drop_idle() {
    Script script = best.script;
    if (std::erase_if(script.operations, std::mem_fn(&Operation::did_nothing)) > 0)
      still_fails(script);
  }

  void drop_verbs() {
    for (const VerbText& each : all_verbs()) {
      Script script = best.script;
      const auto has_verb = [&](const Operation& operation) { return operation.verb == each.verb; };
      if (std::erase_if(script.operations, has_verb) > 0) still_fails(script);
    }
  }

  // Tries without each stretch of this many operations, from the end.
  bool drop_stretches(std::size_t length) {
    bool has_shrunk = false;
    for (std::size_t end = size(); end > 0; end -= std::min(end, length)) {
      end = std::min(end, size());
      Script script = best.script;
      const auto last = script.operations.begin() + static_cast<std::ptrdiff_t>(end);
      script.operations.erase(last - static_cast<std::ptrdiff_t>(std::min(end, length)), last);
      has_shrunk |= still_fails(script);
    }
    return has_shrunk;
  }

  // A slot or a name that is used twice can be dropped only with its first use's end.
  bool drop_pairs() {
    constexpr std::size_t kFewEnough = 24;
    for (std::size_t second = 1; second < size() && size() <= kFewEnough; ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        Script script = best.script;
        if (script.operations[first].slot != script.operations[second].slot) continue;
        script.operations.erase(script.operations.begin() + static_cast<std::ptrdiff_t>(second));
        script.operations.erase(script.operations.begin() + static_cast<std::ptrdiff_t>(first));
        if (still_fails(script)) return true;
      }
    }
    return false;
  }

  void simplify_setup() {
    const auto reset = [&](auto field, auto plain) {
      Script script = best.script;
      if (std::exchange(field(script.setup), plain) != plain) still_fails(script);
    };
    for (const auto flag : {&Setup::keep_alive, &Setup::lirs, &Setup::hides_last_process}) {
      reset([&](Setup& setup) -> bool& { return setup.*flag; }, false);
    }
    using policy::Limits;
    for (const auto limit : {&Limits::max_entries, &Limits::max_inodes, &Limits::max_entry_size,
                             &Limits::max_age_ms}) {
      reset([&](Setup& setup) -> auto& { return setup.limits.*limit; }, policy::kUnlimited);
    }
    reset([](Setup& setup) -> int& { return setup.steps_per_slice; }, Setup().steps_per_slice);
    for (const ThemeText& each : all_themes()) {
      reset([](Setup& setup) -> Themes& { return setup.rules; },
            best.script.setup.rules & ~each.theme);
    }
  }

  [[nodiscard]] std::size_t size() const { return best.script.operations.size(); }

  Fault best;

 private:
  static std::chrono::steady_clock::time_point now() { return std::chrono::steady_clock::now(); }

  bool still_fails(const Script& script) {
    std::optional<Fault> fault = now() < end_ ? replay(script) : std::nullopt;
    if (!fault || fault->kind != best.kind) return false;
    fault->seed = best.seed;
    best = std::move(*fault);
    return true;
  }

  std::chrono::steady_clock::time_point end_;
};

}  // namespace

Fault shrink(Fault fault, std::chrono::seconds time) {
  Shrinker shrinker(std::move(fault), time);
  shrinker.drop_idle();
  shrinker.drop_verbs();
  for (std::size_t length = shrinker.size() / 2; length > 3; length /= 2) {
    shrinker.drop_stretches(length);
    shrinker.drop_idle();
  }
  for (bool has_shrunk = true; has_shrunk;) {
    has_shrunk = shrinker.drop_stretches(3);
    shrinker.drop_idle();
    shrinker.simplify_setup();
    has_shrunk = shrinker.drop_stretches(1) || has_shrunk || shrinker.drop_pairs();
  }
  return std::move(shrinker.best);
}

}  // namespace lrufs::crossings
