#include "campaign/coordination/quorum.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "campaign/coordination/probes.hpp"

namespace troupe {
namespace {

constexpr std::int64_t note_version = 1;

/// Leaves out what a program printed beside its rows, such as timings.
Digest digest_of(const Output& output, const std::shared_ptr<const std::string>& state) {
  Hasher hasher;
  hasher.add(output.packed);
  for (const Record& record : output.records) {
    if (record.kind == Record::Kind::row) hasher.add(fmt::format("{} {}\n", record.range.first, record.text));
  }
  for (const OutputFile& written : output.files)
    hasher.add(fmt::format("{} {} {}\n", written.range.first, written.file.hash.hex(), written.file.name));
  if (state) hasher.add(*state);
  return hasher.digest();
}

Digest digest_in(const Value& text) { return Digest::from_hex(text.text()).value(); }

}  // namespace

Quorum::Quorum(const CoordinatorOptions& options, Ledger& ledger, Journal& journal, Backlog& backlog,
               Leases& leases, Fleet& fleet, CoordinatorIo& io)
    : share_(options.dispatch.quorum),
      open_to_nodes_(options.open_to_nodes),
      patience_(options.dispatch.node_timeout),
      ledger_(ledger),
      journal_(journal),
      backlog_(backlog),
      leases_(leases),
      fleet_(fleet),
      io_(io) {
  if (enabled() && !options.quorum_note.is_null()) restore(options.quorum_note);
}

void Quorum::restore(const Value& note) {
  if (note.at("version").integer() > note_version)
    throw InputError("the run folder's checks are from a newer Troupe");
  for (const Value& loser : note.at("convicted").list())
    convicted_[loser.at("node").text()] = loser.at("reason").text();
  for (const Value& open : note.at("checks").list()) {
    const Digest job = digest_in(open.at("job"));
    Check& check = checks_[{job, open.at("first").integer()}];
    check.end = open.at("end").integer();
    for (const Value& vote : open.at("votes").list())
      check.votes.push_back({vote.at("node").text(), digest_in(vote.at("digest"))});
    ledger_.open_check(job);
  }
}

void Quorum::write_note() {
  Value::List losers;
  for (const auto& [node, reason] : convicted_) {
    // Until its results are revoked, the open check stands for the conviction.
    if (std::ranges::count(sentences_, node, &Sentence::node) == 0)
      losers.emplace_back(Value::Table{{"node", node}, {"reason", reason}});
  }
  Value::List open;
  for (const auto& [key, check] : checks_) {
    Value::List votes;
    for (const Vote& vote : check.votes)
      votes.emplace_back(Value::Table{{"node", vote.node}, {"digest", vote.digest.hex()}});
    open.emplace_back(Value::Table{
        {"job", key.first.hex()}, {"first", key.second}, {"end", check.end}, {"votes", std::move(votes)}});
  }
  const Value note{
      Value::Table{{"version", note_version}, {"convicted", std::move(losers)}, {"checks", std::move(open)}}};
  journal_.batch().notes.push_back({"quorum", to_json(note)});
}

const std::string* Quorum::conviction(const std::string& node) const {
  const auto found = convicted_.find(node);
  return found == convicted_.end() ? nullptr : &found->second;
}

bool Quorum::is_behind() const {
  constexpr double most_checks_per_slot = 64;
  const Fleet::Power& power = fleet_.power();
  return power.nodes > 1 && static_cast<double>(checks_.size()) > most_checks_per_slot * power.slots;
}

std::string Quorum::describe(const Key& key, const Check& check) {
  const Account& account = *ledger_.find(key.first);
  const PlannedExperiment& experiment = ledger_.plan().experiments[account.experiment];
  std::string cell;
  for (const Label& label : experiment.cells[account.job.cell].labels)
    cell += fmt::format(", {} = {}", label.key, label.value);
  return fmt::format("{} {} to {} of experiment '{}'{}",
                     account.shape() == Shape::sequential ? "rounds" : "samples", key.second, check.end - 1,
                     experiment.name, cell);
}

void Quorum::on_released(Account& account, Duration now) {
  const Digest job = account.job.id;
  for (auto open = checks_.lower_bound({job, 0}); open != checks_.end() && open->first.first == job;) {
    Check& check = open->second;
    const Range range{open->first.second, check.end};
    // A sequence's earlier states do not outlive a coordinator.
    const bool can_run = account.shape() != Shape::sequential || range.first == 0 || check.from;
    if (!account.done.contains(range) || (!can_run && check.votes.size() == 1)) {
      open = close(open, now);
      continue;
    }
    const bool is_decided = std::ranges::count(sentences_, open->first, &Sentence::check) > 0;
    if (!can_run) {
      unprovable_.push_back({job, range});
    } else if (!check.errand && !is_decided) {
      reach(Probe::check_restored);
      ask_for_vote(account, open->first, check, now);
    }
    ++open;
  }
}

void Quorum::on_storing(Node& node, Account& account, const Result& result, Range part, Duration now) {
  if (!enabled() || account.errand || !account.job.replicate) return;
  if (fleet_.nodes().size() < 2 && (!open_to_nodes_ || now > patience_)) {
    if (!std::exchange(warned_, true))
      spdlog::warn("'quorum' checks nothing until a second node joins; 'min_nodes' would wait for one");
    return;
  }
  constexpr double rounding = 1e-9;
  const bool is_due = node.checks_due >= 1 - rounding;
  node.checks_due += share_ - (is_due ? 1 : 0);
  if (!is_due) return;

  reach(Probe::check);
  const Key key{account.job.id, part.first};
  if (const auto stale = checks_.find(key); stale != checks_.end()) close(stale, now);
  Check& check = checks_[key] = {.end = part.end, .from = account.state};
  check.votes.push_back({node.name, digest_of(result.output->slice(result.range, part), result.state)});
  if (check.from) journal_.pin(*check.from);
  ledger_.open_check(key.first);
  ask_for_vote(account, key, check, now);
}

void Quorum::ask_for_vote(Account& account, const Key& key, Check& check, Duration now) {
  Errand errand{.parent = &account, .range = {key.second, check.end}};
  Job job = account.job;
  job.id = Digest::of_parts({"check", job.id.hex(), std::to_string(key.second), std::to_string(check.end),
                             check.from ? check.from->hash.hex() : ""});
  job.chunk_size = 0;
  for (const Vote& vote : check.votes) {
    errand.barred_nodes.push_back(vote.node);
    job.id = Digest::of_parts({job.id.hex(), vote.node});
  }
  const Range range = errand.range;
  check.errand = &ledger_.open_errand(std::move(job), std::move(errand), check.from);
  check.servable_at = now;
  leases_.park(leases_.open(*check.errand, range));
  note_is_stale_ = true;
}

void Quorum::close_errand(Check& check, Duration now) {
  if (!check.errand) return;
  leases_.withdraw(*check.errand, now);

  ledger_.close_errand(*std::exchange(check.errand, nullptr));
}

Quorum::Checks::iterator Quorum::close(Checks::iterator check, Duration now) {
  close_errand(check->second, now);
  if (check->second.from) journal_.unpin(*check->second.from);
  ledger_.close_check(check->first.first);
  note_is_stale_ = true;
  return checks_.erase(check);
}

std::optional<Quorum::Verdict> Quorum::on_check_ended(Account& errand, Duration now) {
  Account& account = *errand.errand->parent;
  const Key key{account.job.id, errand.errand->range.first};
  const auto open = checks_.find(key);
  Check& check = open->second;
  const std::vector<Errand::Delivery> deliveries = std::move(errand.errand->deliveries);
  close_errand(check, now);
  const std::vector<Vote>& votes = check.votes;
  if (deliveries.empty()) {
    spdlog::warn("{} could not be checked, as they fail on other nodes", describe(key, check));
    if (votes.size() > 1) unprovable_.push_back({key.first, {key.second, check.end}});
    if (votes.size() == 1) close(open, now);
    return std::nullopt;
  }

  const Vote vote{deliveries.front().node, digest_of(deliveries.front().output, deliveries.front().state)};
  const bool confirms = vote.digest == votes.front().digest;
  if (confirms) confirmed_[key.first].add({key.second, check.end});
  if (votes.size() == 1 && confirms) {
    close(open, now);
  } else if (votes.size() == 1) {
    reach(Probe::dispute);
    spdlog::warn("nodes {} and {} disagree on {}; a third will decide", votes[0].node, vote.node,
                 describe(key, check));
    check.votes.push_back(vote);
    ask_for_vote(account, key, check, now);
  } else if (!confirms && vote.digest != votes[1].digest) {
    hopeless_ = fmt::format("nodes {}, {} and {} all disagree on {}; 'quorum' needs a repeatable program",
                            votes[0].node, votes[1].node, vote.node, describe(key, check));
  } else {
    reach(Probe::conviction);
    Verdict verdict{votes[confirms ? 1 : 0].node,
                    fmt::format("its result for {} differs from that of nodes {} and {}",
                                describe(key, check), votes[confirms ? 0 : 1].node, vote.node)};
    convicted_.emplace(verdict.node, verdict.reason);
    journal_.batch();
    sentences_.push_back({verdict.node, journal_.batch_number(), key});
    return verdict;
  }
  return std::nullopt;
}

void Quorum::on_tick(Duration now) {
  if (now - watched_at_ < heartbeat_interval) return;
  watched_at_ = now;
  for (auto open = checks_.begin(); open != checks_.end();) {
    Check& check = open->second;
    const auto could_vote = [&](const Node& node) { return node.usable(now) && node.may_run(*check.errand); };
    if (!check.errand || std::ranges::any_of(fleet_.nodes(), could_vote)) check.servable_at = now;
    if (now - check.servable_at <= patience_) {
      ++open;
    } else if (check.votes.size() == 1) {
      spdlog::log(std::exchange(warned_, true) ? spdlog::level::debug : spdlog::level::warn,
                  "{} stay unchecked, as no second node is left", describe(open->first, check));
      open = close(open, now);
    } else {
      hopeless_ = fmt::format("nodes {} and {} disagree on {}; add a third node to settle it, and resume",
                              check.votes[0].node, check.votes[1].node, describe(open->first, check));
      return;
    }
  }
}

void Quorum::carry_out(const Sentence& sentence, Duration now) {
  std::vector<Batch::JobRange> results = io_.results_from(sentence.node);
  std::erase_if(results, [&](const Batch::JobRange& stored) {
    const Account* account = ledger_.find(stored.job);
    const auto confirmed = confirmed_.find(stored.job);
    return (account && !account->job.replicate) ||
           (confirmed != confirmed_.end() && confirmed->second.contains(stored.range));
  });
  spdlog::warn("{} unchecked results of node {} are done again", results.size(), sentence.node);
  revoke(results, now);
  const auto open = checks_.find(sentence.check);
  if (open != checks_.end() && !open->second.errand) close(open, now);
  note_is_stale_ = true;
}

void Quorum::revoke(const std::vector<Batch::JobRange>& results, Duration now) {
  for (const auto& [job, range] : results) {
    Account* account = ledger_.find(job);
    if (!account || account->shape() != Shape::sequential) continue;
    leases_.withdraw(*account, now);
    confirmed_.erase(job);
  }
  for (Account* account : ledger_.revoke(results)) {
    for (Chunk* chunk :
         leases_.overlapping(*account, {account->settled ? 0 : account->job.samples, max_samples}))
      leases_.close(*chunk, now);
    backlog_.remove(*account, {0, max_samples});
  }
  for (auto open = checks_.begin(); open != checks_.end();) {
    const Account* account = ledger_.find(open->first.first);
    const bool is_revoked = account && !account->done.contains({open->first.second, open->second.end});
    open = is_revoked ? close(open, now) : std::next(open);
  }
}

void Quorum::advance(Duration now) {
  if (!unprovable_.empty()) revoke(std::exchange(unprovable_, {}), now);
  if (!sentences_.empty() && journal_.is_durable(sentences_.front().batch_number)) {
    const Sentence sentence = sentences_.front();
    sentences_.erase(sentences_.begin());
    carry_out(sentence, now);
    // The next one must find this one's revocations in the store.
    journal_.batch();
    for (Sentence& next : sentences_) next.batch_number = journal_.batch_number();
  }
}

void Quorum::before_commit() {
  if (std::exchange(note_is_stale_, false)) write_note();
}

}  // namespace troupe
