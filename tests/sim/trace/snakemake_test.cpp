#include <catch2/catch.hpp>

#include "tests/sim/trace/trace_text.hpp"

namespace troupe {
namespace {

using Catch::Contains;
using test::history_of;
using test::Lines;
using test::tasks_in;

TEST_CASE("a Snakemake log gives each job's rule, wildcards, threads and files") {
  CHECK(tasks_in(R"(Building DAG of jobs...
[Tue May  6 11:20:30 2025]
localrule trim:
    input: raw/a (1).fq
    output: a.fq (pipe), a.txt
    jobid: 1
    wildcards: s=a
    threads: 4
[Tue May  6 11:20:40 2025]
Finished job 1.
Job 2: Counting reads
Reason: Missing output files: n.txt; Input files updated by another job: a.fq
[Tue May  6 11:20:45 2025]
Finished jobid: 2 (Rule: count)
)") == Lines{"trim (s=a) [trim] cores=4 at 0/0/10 took 10 <raw/a (1).fq >a.fq >a.txt",
             "Counting reads [count] at 10/10/15 took 5 <a.fq >n.txt"});
}

TEST_CASE("of a Snakemake job that is tried again, only the last attempt is measured") {
  CHECK(tasks_in(R"(Building DAG of jobs...
[Tue May  6 11:20:30 2025]
rule a:
    jobid: 1
[Tue May  6 11:20:32 2025]
Error in rule a:
    jobid: 1
[Tue May  6 11:20:33 2025]
rule a:
    jobid: 1
[Tue May  6 11:20:40 2025]
Finished job 1.
)") == Lines{"a [a] at 0/3/10 took 7"});
}

TEST_CASE("the jobs of a Snakemake group share its time") {
  CHECK(tasks_in(R"(Building DAG of jobs...
[Tue May  6 11:20:30 2025]
group job g (jobs in lexicogr. order):
    rule a:
        jobid: 1
    rule b:
        jobid: 2
[Tue May  6 11:20:40 2025]
Finished job 1.
Finished job 2.
)") == Lines{"a [a] at 0/0/10 took 5", "b [b] at 0/0/10 took 5"});
}

TEST_CASE("a Snakemake log in which nothing ran is refused") {
  const std::string start = "Building DAG of jobs...\n";
  CHECK_THROWS_WITH(history_of(start + "Nothing to be done.\n"), Contains("has no jobs"));
  CHECK_THROWS_WITH(history_of(start + "rule a:\n    jobid: 1\nThis was a dry-run (flag -n).\n"),
                    Contains("is of a dry run"));
}

}  // namespace
}  // namespace troupe
