// Each glob of each rule is a clause, and answers one question about a name. Clauses are numbered
// from the weakest to the strongest, so of those that match a name or a directory above it, the one
// with the highest number wins.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "policy/glob_set.h"
#include "policy/rule_file.h"
#include "policy/rules.h"

namespace lrufs::policy {

// There is a question for each kind of rule, and one more for the targets of `pointer`.
enum class Question : std::uint8_t {};

constexpr Question question_of(RuleKind kind) {
  return static_cast<Question>(kind);
}

inline constexpr Question kPointee{static_cast<std::uint8_t>(RuleKind::kSeries) + 1};
inline constexpr std::size_t kQuestions = static_cast<std::size_t>(kPointee) + 1;

struct Clause {
  RuleId rule{};
  Question question{};
  bool exempts = false;
  bool is_default = false;
  bool holds_for_directories = true;
};

// The winning clause for each question.
class Answers {
 public:
  static constexpr std::int32_t kNone = -1;

  Answers() { clauses_.fill(kNone); }

  std::int32_t operator[](Question question) const {
    return clauses_[static_cast<std::size_t>(question)];
  }

  // Whether `clause` is the new winner.
  bool offer(Question question, std::uint32_t clause) {
    std::int32_t& best = clauses_[static_cast<std::size_t>(question)];
    if (std::cmp_less_equal(clause, best)) return false;
    best = static_cast<std::int32_t>(clause);
    return true;
  }

  bool operator==(const Answers&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Answers& answers) {
    return Hash::combine(std::move(hash), answers.clauses_);
  }

 private:
  std::array<std::int32_t, kQuestions> clauses_{};
};

// What a Scope stands for.
struct ScopeState {
  GlobSet::Progress progress;
  Answers answers;

  bool operator==(const ScopeState&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const ScopeState& state) {
    return Hash::combine(std::move(hash), state.progress, state.answers);
  }
};

}  // namespace lrufs::policy
