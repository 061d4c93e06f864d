"""troupe recover on what sacct and Nextflow really print, and on times that could be misread."""
import pytest

from test_recover import Recovered, recover

SACCT = "JobID|JobName|State|Eligible|Start|End|AllocCPUS\n"
DAY = "2025-01-01T00"
FIRST, SECOND = f"{DAY}:00:00|{DAY}:00:00|{DAY}:01:00", f"{DAY}:01:00|{DAY}:01:00|{DAY}:03:00"
ALIGNED = f"""\
JobID           JobName      State               Start                 End
------------ ---------- ---------- ------------------- -------------------
1                  prep  COMPLETED {DAY}:00:00 {DAY}:01:00
1.interacti+ interacti+  COMPLETED {DAY}:00:00 {DAY}:01:00
2             sim, fast  COMPLETED {DAY}:01:00 {DAY}:03:00
"""
NEXTFLOW = "task_id\tname\tstatus\tsubmit\tduration\trealtime"
A, B = "1\tA (1)\tCOMPLETED\t2025-05-06 11:20:30.000\t5s\t4s", "2\tB (1)\tCOMPLETED\t2025-05-06 11:20:35.100\t5s\t3s"


def refusal(troupe, *texts):
    return troupe("recover", *(troupe.write(f"t{i}", text) for i, text in enumerate(texts)), status=2).stderr


def test_the_jobs_of_an_array_that_never_started_are_tasks(troupe):
    result = recover(troupe, SACCT + f"""\
9|prep|COMPLETED|{FIRST}|1
10_1|sim|COMPLETED|{SECOND}|1
10_[2-100%5]|sim|PENDING|{DAY}:01:00|Unknown|Unknown|1
11_[1,4-8:2]|plot|CANCELLED by 1000|Unknown|None|{DAY}:03:00|1
12|merge|PENDING|Unknown|Unknown|Unknown|1
""")
    assert result.tasks == {"prep", "merge", *(f"sim_{i}" for i in range(1, 101)), *(f"plot_{i}" for i in (1, 4, 6, 8))}
    assert result.runtimes["sim_100"] == 120


@pytest.mark.parametrize("name", ["sort|uniq", '"quoted', '"a" b', "a,b;c"])
@pytest.mark.parametrize("line_end", ["\n", "|\n", "\r\n"])
def test_a_job_may_have_any_name(troupe, name, line_end):
    text = SACCT + f"1|prep|COMPLETED|{FIRST}|1\n2|{name}|COMPLETED|{SECOND}|1\n"
    assert recover(troupe, text.replace("\n", line_end)).runtimes == {"prep": 60, name: 120}


def test_sacct_may_print_columns_of_fixed_width(troupe):
    assert recover(troupe, ALIGNED).runtimes == {"prep": 60, "sim, fast": 120}


@pytest.mark.parametrize("text", [
    f'{NEXTFLOW}\tscript\n{A}\t\n    echo "hi\n\n\tcut -d"\t" x > y\n    \n{B}\t\n    echo ho\n    \n',
    f"{NEXTFLOW}\tscript\tenv\tcpus\n{A}\t\n    echo hi\n    \tX=1\nY=2\n\t1\n{B}\techo ho\t-\t1\n",
])
def test_a_nextflow_script_may_span_lines(troupe, text):
    (troupe.folder / "trace.txt").write_text(text)
    assert Recovered(troupe, "trace.txt").runtimes == {"A (1)": 4, "B (1)": 3}
    (troupe.folder / "trace.txt").write_text(text.replace("3s", "soon"))
    line = text[:text.index("3s")].count("\n") + 1
    assert f"trace.txt:{line}: column 'realtime'" in troupe("recover", "trace.txt", status=2).stderr


@pytest.mark.parametrize("day, clock", [
    ("2025-10-26", ["01:00", "02:45", "02:15", "02:35"]),
    ("2025-03-30", ["00:00", "01:45", "03:15", "03:35"]),
])
def test_a_change_of_the_clocks_needs_elapsed_and_then_changes_nothing(troupe, day, clock):
    rows = [f"{i + 1}|{name}|COMPLETED|{day}T{clock[i]}:00|{day}T{clock[i]}:00|{day}T{clock[i + 1]}:00|1"
            for i, name in enumerate(["prep", "sim", "plot"])]
    message = refusal(troupe, SACCT + "\n".join(rows))
    assert "clocks change" in message and "-S DATE" in message and "End,Elapsed" in message
    result = recover(troupe, SACCT.replace("\n", "|Elapsed\n") + "\n".join(
        f"{row}|{elapsed}" for row, elapsed in zip(rows, ["01:45:00", "00:30:00", "00:20:00"])))
    assert result.runtimes == {"prep": 6300, "sim": 1800, "plot": 1200}
    assert result.edges == {("prep", "sim"), ("sim", "plot")}
    assert result.file["workflow"]["execution"]["makespanInSeconds"] == 9300


def test_nextflows_cores_come_from_cpus_or_else_from_their_use(troupe):
    def cores(columns, a, b):
        result = recover(troupe, f"{NEXTFLOW}\t{columns}\n{A}\t{a}\n{B}\t{b}\n")
        return [result.measured[task].get("coreCount", 1) for task in ("A (1)", "B (1)")], result.messages

    assert cores("%cpu", "1563.0%", "6.1%")[0] == cores("%cpu", "1563.0", "104.2")[0] == [16, 1]
    assert cores("%cpu\tcpus", "1563.0%\t20", "6.1%\t2")[0] == [20, 2]
    assert "cores are unknown" in cores("exit", 0, 0)[1]


def test_nextflow_tasks_are_not_matched_by_their_arrival(troupe):
    run = f"{NEXTFLOW}\n{A}\n{B.replace('B (1)', 'A (2)')}\n"
    assert recover(troupe, run).tasks == {"A (1)", "A (2)"}
    assert "t0:3: the number in 'A (2)' only counts arrivals" in refusal(troupe, run, run)
    tagged = f"{NEXTFLOW}\ttag\n{A}\t1\n{B.replace('B (1)', 'A (2)')}\t2\n"
    assert len(recover(troupe, tagged, tagged).tasks) == len(recover(troupe, *2 * [f"{NEXTFLOW}\n{A}\n{B}"]).tasks) == 2


@pytest.mark.parametrize("text, cause", [
    (SACCT + "1_[1,3,5,...]|a|PENDING|Unknown|Unknown|Unknown|1", "SLURM_BITSTR_LEN=0"),
    (SACCT.replace("\n", "|Comment\n") + f"1|a|b|COMPLETED|{FIRST}|1|c", "columns JobName and Comment holds"),
    (ALIGNED.replace(" sim, fast", "simulatio+"), "t0:5: sacct has cut 'simulatio+' short"),
    ("task,start,end\na,25-05-06 23:00:00,26-05-06 01:00:00\n",
     "t0:2: column 'start' is '25-05-06 23:00:00': this date is"),
    ("task,start,end\na,25-05-06 23:00:00,25-05-07 01:00:00\n", "ambiguous"),
    ("task,start,end\na,23:50:00,23:59:00\nb,00:01:00,00:10:00\n", "pass midnight or hold a pause of 23 h 40 min"),
    ("task,start,end\na,23:50:00,00:10:00\n", "if it ran past midnight"),
    ("task,start,end\na,2025-05-06 10:00,2025-05-06 10:00\n", "lost their seconds"),
    ("task,start,end\na,45783.41,45783.42\nb,45783.42,45790.5\n", "day numbers"),
    ("task,start,end,run\na,0,2,1\na,1,3,1\na,0,2,2\n", "cannot be matched across runs"),
    ('task,start,end,reads,writes\na,0,1,,"f,g"\nb,1,2,f,\n', "t0:2: 'f,g' may be one file's name, or may name 'f'"),
    ("task,start,end,reads,writes\na,0,1,,h=5MB\nb,1,2,h,\n", "t0:2: 'h=5MB' may be one file's name"),
])
def test_what_could_be_misread_is_refused_with_its_cause(troupe, text, cause):
    assert cause in refusal(troupe, text)


def test_a_long_day_is_not_taken_for_a_night(troupe):
    result = recover(troupe, "task,start,end\na,01:00:00,12:00:00\nb,12:00:01,23:00:01\n")
    assert result.edges == {("a", "b")}


def test_the_decimal_mark_settles_a_time_with_two_readings(troupe):
    assert "--decimal" in refusal(troupe, "task;start;end\na;0;1.250\n")
    assert [Recovered(troupe, "t0", "--decimal", mark).runtimes["a"] for mark in ".,"] == [1.25, 1250]
