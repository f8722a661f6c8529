#pragma once

#include <bitset>
#include <deque>
#include <random>

#include "tests/crossings/model.h"

namespace lrufs::crossings {

// Makes up a run from a seed. Each seed has a few themes, few names and its own favourite verbs,
// since features meet more often in a small world than in one that has everything.
class Generator {
 public:
  using Slots = std::bitset<kSlots>;

  Generator(std::uint64_t seed, Pace pace, bool restarts);

  [[nodiscard]] const Setup& setup() const { return setup_; }
  // Aims at what the model has, and at the descriptors that are open.
  Operation next(Model& model, Slots open, Slots writing);

 private:
  enum class Want { kFile, kFolder, kAny };

  void choose_setup();
  void choose_names();
  void choose_weights();

  [[nodiscard]] bool may_apply(const Operation& operation) const;
  void add(Verb verb);
  void add_open(Operation open);
  void add_put(int process, const std::string& path);
  void add_job(int process, const std::string& folder);

  std::string old_path(Want want);
  std::string new_path(Want want);
  std::string name_in(const std::string& folder, Want want);
  int slot(bool is_open);
  int open_flags();
  std::uint64_t size();
  std::uint64_t limit(Limit which);
  Themes other_rules();

  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }
  bool one_in(std::uint64_t count) { return below(count) == 0; }
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  std::mt19937_64 random_;
  Setup setup_;
  std::vector<std::string_view> file_names_{"a", "b", "c"};
  std::vector<std::string_view> folder_names_{"d", "e"};
  std::vector<std::uint64_t> weights_;  // each with all before it
  std::uint64_t usual_size_ = 0;
  std::deque<Operation> planned_;
  Model* model_ = nullptr;
  Slots open_;
  Slots writing_;
};

}  // namespace lrufs::crossings
