#pragma once

#include <memory>
#include <span>

#include "policies/environments/spec.hpp"
#include "policies/tables.hpp"
#include "sim/engine/episode.hpp"

namespace troupe {

/// The two policies of one episode, of which one pauses at each decision and leaves it to an agent.
class Problem {
 public:
  virtual ~Problem() = default;

  virtual Autoscaler& autoscaler() = 0;
  virtual Scheduler& scheduler() = 0;
  /// With "features" as its only observation.
  virtual EnvironmentSpec spec() const = 0;

  /// Follows each `Episode::reset`.
  virtual void start(const Episode& /*episode*/) {}

  // At a decision, each of these is called once, in this order.

  virtual void observe(const Episode& episode, std::span<float> features, std::span<std::int8_t> mask) = 0;
  /// Writes the teacher's action. Only if there is a teacher.
  virtual void advise(const Episode& episode, std::span<std::int64_t> action) = 0;
  /// `action` is within the spec's sizes, but may be masked. The episode's `resume` carries it out.
  virtual void answer(const Episode& episode, std::span<const std::int64_t> action) = 0;
};

/// Reads the other policy from `experiment`, and its own settings from `options`.
using ProblemFactory = std::unique_ptr<Problem>(Fields& experiment, Fields& options,
                                                const PolicyContext& context);

ProblemFactory make_order_problem, make_count_problem, make_rule_problem, make_task_problem;

/// The built-in policy that the option `teacher` names, or null. `read` is the reader of its `role`.
template <class Read>
auto read_teacher(Fields& options, const std::string& role, Read read, const PolicyContext& context) {
  const Value* written = options.find("teacher");
  decltype(read(options, context)) teacher;
  if (!written) return teacher;
  Fields holder{Value::Table{{role, *written}}, "'teacher'"};
  teacher = read(holder, context);
  options.record("teacher", holder.finish().at(role));
  return teacher;
}

}  // namespace troupe
