"""Users' own programs: what they are given, and what comes back from them."""
import csv
import json
import math
import os
import re
import shutil
import subprocess
import textwrap

import pytest

from harness import ROOT
from programs import campaign, files_under, json_rows, lines_of, shell

ECHO = """\
#!/usr/bin/python3 -S
import json, os, sys
variables = {name: value for name, value in os.environ.items() if name.startswith(("TROUPE_", "OMP_", "MY_"))}
print(json.dumps({"arguments": json.dumps(sys.argv[1:]), "stdin": sys.stdin.read(), **variables}))
"""


def test_values_reach_the_program_as_single_arguments_and_variables(troupe):
    troupe.write("echo.py", ECHO, executable=True)
    awkward = "two words; $(touch pwned) '\"{sample}"
    campaign(troupe, f"""
        command = ["./echo.py", "{{text}}", "{{n}}:{{sample}}", "{{print $1}}", "{{mesh.size}}", 7]
        params = {{ text = {json.dumps(awkward)}, mesh = {{ size = 0.5 }} }}
        env = {{ MY_SEED = "s{{seed}}" }}
        stdin = "n is {{n}}\\n"
        cores = 2
        samples = 2
        sweep = {{ n = [3, 4] }}""")
    troupe("run", "c.toml", "--out", "run", "--slots", 2)
    rows = json_rows(troupe)
    assert [json.loads(row["arguments"]) for row in rows] == [
        [awkward, f"{n}:{sample}", "{print $1}", "0.5", "7"] for n in (3, 4) for sample in (0, 1)]
    for row in rows:
        assert (row["TROUPE_N"], row["TROUPE_SAMPLE"]) == (str(row["n"]), str(row["sample"]))
        assert (row["TROUPE_TEXT"], row["TROUPE_MESH_SIZE"], row["OMP_NUM_THREADS"]) == (awkward, "0.5", "2")
        assert (row["MY_SEED"], row["stdin"]) == ("s" + row["TROUPE_SEED"], f"n is {row['n']}\n")
    seeds = [row["TROUPE_SEED"] for row in rows]
    assert seeds[:2] == seeds[2:] and seeds[0] != seeds[1]  # Cells meet the same luck.


def test_a_program_starts_clean(troupe):
    campaign(troupe, 'command = ["grep", "^Sig[BI]", "/proc/self/status"]', 'command = ["ls", "/proc/self/fd"]')
    troupe("run", "c.toml", "--out", "run", "--listen", "127.0.0.1:0")
    words = troupe("logs", "run", "--raw").stdout.split()
    assert (words[0], int(words[1], 16), words[2], int(words[3], 16) % 2**31) == ("SigBlk:", 0, "SigIgn:", 0)
    assert words[4:] == ["0", "1", "2", "3"]  # The last is the folder that ls reads.


def test_setup_runs_once_and_leaves_its_environment(troupe):
    troupe.write("case1", "1")
    troupe.write("case2", "2")
    troupe.write("tool.src", "#!/bin/sh\necho \"{\\\"x\\\": $FROM_SETUP}\"\n")
    campaign(troupe, f"""
        inputs = ["tool.src", "case{{n}}"]
        reduce = ["tool"]
        setup = 'echo once >> {troupe.folder}/calls; install tool.src tool; export FROM_SETUP=5 PATH=$PWD:$PATH'
        command = ["tool"]
        samples = 3
        sweep = {{ n = [1, 2] }}""")
    troupe("run", "c.toml", "--out", "run", "--slots", 3)
    assert [row["x"] for row in json_rows(troupe)] == [5] * 6
    assert (troupe.folder / "calls").read_text() == "once\n"


@pytest.mark.parametrize("in_memory", [False, True])
def test_no_attempt_sees_what_another_did_to_its_folder(troupe, in_memory):
    troupe.write("data/a.txt", "alpha\n")
    troupe.write("data/deep/b.txt", "beta\n")
    troupe.write("victim/precious", "mine\n")
    campaign(troupe, shell(f"""
        find . | sort; cat data/a.txt data/deep/b.txt
        case {{sample}} in
          0) printf X | dd of=data/a.txt conv=notrunc 2>/dev/null ;;
          1) rm -r data/deep; ln -s {troupe.folder}/victim data/deep ;;
          2) mkdir -p junk/more; touch junk/more/x .hidden; chmod 0 junk/more junk ;;
          3) mv data/a.txt data/deep/b.txt ;;
          4) rm -r "$PWD" ;;
        esac""") + 'inputs = ["data"]\nsamples = 6')
    troupe("run", "c.toml", "--out", "run", "--slots", 1, *(["--work-dir", "/dev/shm"] if in_memory else []))
    as_shipped = [".", "./data", "./data/a.txt", "./data/deep", "./data/deep/b.txt", "alpha", "beta"]
    assert troupe("logs", "run", "--raw").stdout.split() == 6 * as_shipped
    assert files_under(troupe.folder / "victim") == {"precious": "mine\n"}
    assert sorted(files_under(troupe.folder / "run/inputs").values()) == ["alpha\n", "beta\n"]


def test_outputs_come_back_by_name_glob_and_folder(troupe):
    troupe.write("given.dat", "input")
    campaign(troupe, shell("echo {sample} > r{sample}.txt; echo a > a.dat; mkdir -p d/e; echo f > d/e/f; "
                           "ln -s a.dat link.dat; echo no > other") +
             'inputs = "given.dat"\noutputs = ["./r{sample}.txt", "*.dat", "d/"]\nsamples = 2')
    troupe("run", "c.toml", "--out", "run")
    [cell] = (troupe.folder / "run/outputs/e0").iterdir()
    assert files_under(cell / "1") == {"r1.txt": "1\n", "a.dat": "a\n", "link.dat": "a\n", "d/e/f": "f\n"}


@pytest.mark.parametrize("line, output, cause", [
    ("echo gave up >&2", "out", "did not write the output 'out'"),
    ("ln -s SECRET/key out", "out", "link to no file in its working folder"),
    ("ln -s SECRET out", "out/key", "did not write the output"),
    ("mkfifo out", "out", "not a plain file"),
])
def test_a_missing_or_outside_output_fails_the_attempt(troupe, line, output, cause):
    secret = troupe.write("secret/key", "k").parent
    campaign(troupe, shell("touch first; " + line.replace("SECRET", str(secret))) + f'outputs = ["first", "{output}"]')
    assert cause in troupe("run", "c.toml", "--out", "run", status=1).stderr
    assert files_under(troupe.folder / "run/outputs") == {} and files_under(secret) == {"key": "k"}


CHUNKED = shell("""echo '{"n": {count}, "seen": "{first} {chunk} {seed}"}'; echo {count} > part""") + """
    outputs = ["part"]
    reduce = ["sh", "-c", "cat chunks/*/part | paste -sd+ > sum; cp {manifest} seen.json"]
"""


def test_a_grown_or_shrunk_campaign_equals_a_fresh_one(troupe):
    for samples in (25, 50, 15):
        campaign(troupe, CHUNKED + f"chunk_size = 10\nsamples = {samples}")
        troupe("run", "c.toml", "--out", "run")
        troupe("run", "c.toml", "--out", f"fresh{samples}", "--slots", 1)
        assert troupe("results", "run").stdout == troupe("results", f"fresh{samples}").stdout
        [reduced] = troupe.folder.glob("run/outputs/e0/*/reduce")
        assert sum(map(int, (reduced / "sum").read_text().split("+"))) == samples
        chunks = json.loads((reduced / "seen.json").read_text())["chunks"]
        assert [chunk["first"] for chunk in chunks] == list(range(0, samples, 10))
        assert all(chunk["rows"][0]["seen"] == "{first} {chunk} {seed}".format(**chunk) for chunk in chunks)


def test_adaptive_chunks_cover_every_sample_once_with_seeds_of_their_own(troupe):
    campaign(troupe, CHUNKED + 'chunk_size = "adaptive"\nsamples = 1_000_000_000_000')
    troupe("run", "c.toml", "--out", "run", "--slots", 3)
    chunks = json.loads(next(troupe.folder.glob("run/outputs/e0/*/reduce/seen.json")).read_text())["chunks"]
    assert [chunk["first"] for chunk in chunks] + [10**12] == [0] + [c["first"] + c["count"] for c in chunks]
    assert all(chunk["rows"][0]["seen"] == "{first} {chunk} {seed}".format(**chunk) for chunk in chunks)
    seeds = {chunk["seed"] for chunk in chunks}
    assert len(seeds) == len(chunks) and all(0 < seed < 2**31 for seed in seeds)


def test_rows_that_name_their_sample_do_not_depend_on_chunks(troupe):
    program = shell("""seq {first} $(({first} + {count} - 1)) | tac | sed 's/.*/{"sample": &, "twice": &&}/'""")
    for folder, size in (("fixed", 7), ("adaptive", '"adaptive"')):
        campaign(troupe, program.replace("&&", "1&") + f"samples = 300\nchunk_size = {size}")
        troupe("run", "c.toml", "--out", folder)
    assert troupe("results", "fixed").stdout == troupe("results", "adaptive").stdout
    assert [row["sample"] for row in troupe.rows("fixed")] == [str(sample) for sample in range(300)]


def test_only_json_objects_are_rows(troupe):
    others = "{'load': 0.5}\n{INFO: starting up}\n"
    (troupe.folder / "lines").write_text(others + '{"x": NaN, "y": .5}\n')
    campaign(troupe, 'command = ["cat"]\nstdin = "lines"')
    troupe("run", "c.toml", "--out", "run")
    assert json_rows(troupe) == [{"experiment": "e0", "sample": 0, "x": None, "y": 0.5}]
    assert troupe("logs", "run", "--raw").stdout == others


def test_printed_keys_never_meet_in_one_column(troupe):
    campaign(troupe, shell("""echo '{"sample": "a", "output.sample": "b", "output.output.sample": "c"}'"""))
    troupe("run", "c.toml", "--out", "run")
    printed = {"output.sample": "a", "output.output.sample": "b", "output.output.output.sample": "c"}
    assert json_rows(troupe) == [{"experiment": "e0", "sample": 0, **printed}]
    assert troupe.rows("run") == [{"experiment": "e0", "sample": "0", **printed}]


def test_only_the_chunks_whose_files_were_edited_run_again_for_a_reduce(troupe):
    settings = shell(f"echo {{sample}} | tee part >> {troupe.folder}/calls") + 'outputs = ["part"]\nsamples = 40\n'
    campaign(troupe, settings + "checkpoint = 'state'")
    troupe("run", "c.toml", "--out", "run", "--slots", 1)
    [cell] = troupe.folder.glob("run/outputs/e0/*")
    (cell / "3/part").write_text("9\n")
    shutil.rmtree(cell / "5")
    campaign(troupe, settings + """checkpoint = 'state'\nreduce = ["sh", "-c", "sort -n chunks/*/part > all"]""")
    message = troupe("run", "c.toml", "--out", "run", "--slots", 1, status=1).stderr
    assert re.search("'chunks/[35]/part' was edited or deleted", message)
    assert (cell / "3/part").read_text() == "9\n"
    assert f"{cell.name}/3/part was edited" in troupe("resume", "run", "--retry-failed").stderr
    assert (cell / "reduce/all").read_text().split() == [str(sample) for sample in range(40)]
    assert sorted(lines_of(troupe.folder / "calls")[40:]) == ["3", "5"]


def test_adaptive_chunks_fit_the_time_limit(troupe):
    campaign(troupe, shell("sleep $((200 + {count}))e-3") + 'chunk_size = "adaptive"\nsamples = 4000\ntime_limit = 2')
    troupe("run", "c.toml", "--out", "run", "--slots", 2)
    assert troupe.status("run")["samples_done"] == 4000


def test_a_changed_input_is_noticed_but_changed_limits_are_free(troupe):
    troupe.write("in.txt", "1")
    campaign(troupe, 'command = ["cat", "in.txt"]\ninputs = ["in.txt"]')
    troupe("run", "c.toml", "--out", "run")
    campaign(troupe, 'command = ["cat", "in.txt"]\ninputs = ["*.txt"]\nretries = 5\ntime_limit = "1h"\nmemory = "1M"')
    troupe("run", "c.toml", "--out", "run")
    troupe.write("in.txt", "2")
    assert "'inputs'" in troupe("run", "c.toml", "--out", "run", status=2).stderr


def test_logs_and_replay_show_one_sample(troupe):
    troupe.write("in.txt", "seed {seed} of {name}\n")
    campaign(troupe, shell("""cat in.txt; echo "warning $0" >&2; echo '{"x": {sample}}'; touch made""", "{name}") +
             """templates = ["in.txt"]\nsamples = 3\nsweep = { name = ["a", "it's b"] }""")
    troupe("run", "c.toml", "--out", "run")
    choice = ["--where", "name=it's b", "--sample", 2]
    heading, said, _, warning = troupe("logs", "run", *choice).stdout.splitlines()
    assert "sample 2: stdout" in heading and said.endswith(" of it's b") and warning == "warning it's b"
    assert troupe("replay", "run", *choice, "--keep", "kept").stdout == said + '\n{"x": 2}\n'
    assert set(files_under(troupe.folder / "kept")) == {"in.txt", "made"}
    troupe("replay", "run", *choice, "--keep", "kept", status=2)
    script = troupe("replay", "run", *choice, "--print").stdout
    by_hand = subprocess.run(["sh", "-c", script], cwd=troupe.folder / "kept", capture_output=True, text=True)
    assert (by_hand.stdout, by_hand.stderr) == (said + '\n{"x": 2}\n', warning + "\n")


def test_files_as_editors_save_them_give_the_same_results(troupe):
    texts = {"in.nml": "&run a = {a}, b = {b} /\n", "cases.csv": "a,b\n1,x\n2.5,y\n",
             "c.toml": '[[experiment]]\nname = "e"\nkind = "command"\ntemplates = { "run.nml" = "in.nml" }\n'
                       'command = ["od", "-c"]\nstdin = "run.nml"\nsweep.from_csv = "cases.csv"\n'}
    for name, text in texts.items():
        troupe.write(name, text)
    troupe("run", "c.toml", "--out", "clean")
    texts["cases.csv"] = "a;b\n\n1;x\n;\n2,5;y\n\n"
    for name, text in texts.items():
        (troupe.folder / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    troupe("run", "c.toml", "--out", "saved")
    assert troupe("logs", "saved").stdout == troupe("logs", "clean").stdout != ""
    (troupe.folder / "in.nml").write_text(texts["in.nml"], encoding="utf-16")
    assert "UTF-16" in troupe("check", "c.toml", status=2).stderr


def test_placeholders_match_a_header_in_any_letter_case(troupe):
    troupe.write("cases.csv", "LR,Depth\n0.5,3\n")
    campaign(troupe, 'command = ["echo", "{lr}", "{DEPTH}", "{Count}"]\nsweep.from_csv = "cases.csv"\n'
                     "samples = 4\nchunk_size = 4")
    assert "placeholder" not in troupe("run", "c.toml", "--out", "run").stderr
    assert troupe("logs", "run", "--raw").stdout == "0.5 3 4\n"


def test_a_montera_template_runs_unchanged(troupe):
    troupe.write("app.sh", 'echo "$2 $MODE $(cat data.txt)" > out_$1.txt\n')
    troupe.write("data.txt", "d")
    (troupe.folder / "job.mt").write_text(textwrap.dedent("""\
        # A comment
        NAME = app.sh

        num_samples=5000
        input_files=app.sh, data.txt
        output_files=out_${TASK_ID}.txt
        scheduling_policy=DyTSS
        max_profiling_time=60
        environment_variables=MODE=fast,OTHER=a=b
        """), encoding="utf-8-sig", newline="\r\n")
    troupe("run", "job.mt", "--out", "run")
    lines = [text.split() for text in files_under(troupe.folder / "run/outputs").values()]
    assert sum(int(line[0]) for line in lines) == 5000 and all(line[1:] == ["fast", "d"] for line in lines)
    troupe("resume", "run")
    troupe.write("job.mt", "name=app.sh\nnum_samples=5\ninput_file=data.txt\n")
    message = troupe("run", "job.mt", status=2).stderr
    assert "job.mt:3" in message and "input_files" in message


@pytest.mark.parametrize("settings, cause", [
    ('command = "./model --fast"', "list of arguments"),
    ("command = []", "names no program"),
    ('command = ["./absent"]', "no file matches"),
    ('command = ["./c.toml"]', "not executable"),
    ('command = ["echo", "{count}"]', "needs 'chunk_size'"),
    ('command = ["echo"]\nchunk_size = 5', "needs {count}"),
    ('command = ["echo", "{count}"]\nchunk_size = "adaptiv"', "did you mean 'adaptive'"),
    ('command = ["echo", "{count}"]\nchunk_size = "adaptive"\ncheckpoint = "c"', "fixed 'chunk_size'"),
    ('command = ["echo"]\nsamples = 3e9', "use larger chunks"),
    ('command = ["echo"]\noutputs = ["../up"]', "inside the program's working folder"),
    ('command = ["echo"]\noutputs = ["{to}"]\nparams.to = "/etc/passwd"', "inside the program's working folder"),
    ('command = ["echo"]\nparams.count = 3', "set by Troupe"),
    ('command = ["echo"]\nparams = { a-b = 1, a_b = 2 }', "TROUPE_A_B"),
    ('command = ["echo"]\nretrys = 3', "did you mean 'retries'"),
])
def test_bad_settings_are_refused_with_their_line(troupe, settings, cause):
    campaign(troupe, settings)
    message = troupe("check", "c.toml", status=2).stderr
    assert cause in message and "c.toml:" in message


def summary(troupe, metric):
    return [row for row in troupe.rows("run", "--summary") if row["metric"] == metric]


def run_example(troupe, name, *edits):
    shutil.copytree(ROOT / "configs/commands", troupe.folder, dirs_exist_ok=True)
    text = (troupe.folder / name).read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    troupe.write(name, text)
    troupe("run", name, "--out", "run", env={**os.environ, "PATH": "/usr/bin:/bin"})


def test_the_pi_example(troupe):
    run_example(troupe, "pi.toml", ("1_000_000_000", "2_500_000"), ("10_000_000", "1_000_000"))
    assert float(summary(troupe, "pi")[0]["mean"]) == pytest.approx(math.pi, abs=0.005)


@pytest.mark.skipif(not shutil.which("gfortran"), reason="gfortran is not installed")
def test_the_slab_example(troupe):
    run_example(troupe, "slab.toml", ("2_000_000", "300_000"), ("[0.0, 0.5, 0.9]", "[0.0]"))
    transmitted = float(summary(troupe, "transmitted")[0]["mean"])
    assert transmitted == pytest.approx(math.exp(-2), abs=0.003)
    with next(troupe.folder.glob("run/outputs/slab/*/reduce/depths.csv")).open() as total:
        absorbed = sum(int(row["absorbed"]) for row in csv.DictReader(total))
    assert absorbed == pytest.approx(300_000 * (1 - transmitted), abs=1)


def test_the_waiting_example(troupe):
    run_example(troupe, "waiting.toml", ("to = 0.8", "to = 0.5"), ("[1, 2]", "[1]"))
    assert float(summary(troupe, "mean_wait")[0]["mean"]) == pytest.approx(0.5 / (1 - 0.5), rel=0.04)
