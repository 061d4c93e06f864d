"""A parameter's value is never run, and a program gets the files and values that its settings seem to name."""
import json

import pytest

from programs import campaign, json_rows, shell


def command(*words):
    return f"command = {json.dumps(words)}\n"


@pytest.mark.parametrize("label", ["R&D", "$(touch x)", "it's", "two words", "*", ""])
def test_a_value_that_a_shell_would_read_is_refused(troupe, label):
    sweep = f'sweep.label = ["plain", {json.dumps(label)}]'
    campaign(troupe, shell("echo {label}") + sweep)
    message = troupe("check", "c.toml", status=2).stderr
    assert '"$TROUPE_LABEL"' in message and "c.toml:" in message
    campaign(troupe, shell('echo "$TROUPE_LABEL"') + sweep)
    troupe("run", "c.toml", "--out", "run")
    assert troupe("logs", "run", "--raw").stdout == f"plain\n{label}\n"


@pytest.mark.parametrize("settings", [
    command("bash", "-lc", "echo {label}"),
    command("/bin/bash", "-euo", "pipefail", "-c", "echo '{LABEL}'"),
    command("bash", "--login", "-c", "--", "echo {label}"),
    command("env", "A=1", "timeout", "5", "sh", "-c", 'echo "{label}"'),
    command("python3.12", "-W", "ignore", "-uc", "print('{label}')"),
    command("perl", "-e", "1;", "-e", "print '{label}'"),
    command("Rscript", "-e", "cat('{label}')"),
    command("awk", "-v", "a=1", 'BEGIN { print "{label}" }'),
    command("sh") + 'stdin = "echo {label}\\n"',
    command("sh", "job") + 'templates = ["job"]',
    command("./run") + 'templates = ["run"]',
    command("true") + 'reduce = ["sh", "-c", "echo {label}"]',
])
def test_code_is_known_in_its_many_forms(troupe, settings):
    troupe.write("job", "echo {label}\n")
    troupe.write("run", "#!/usr/bin/env bash\necho {label}\n", executable=True)
    campaign(troupe, settings + """\nparams.label = "a'; b" """)
    assert "TROUPE_LABEL" in troupe("check", "c.toml", status=2).stderr
    campaign(troupe, settings + '\nsweep.label = ["größe_1.5", -2e-9, "a/b,c"]')
    troupe("check", "c.toml")


@pytest.mark.parametrize("settings, label", [
    (command("sh", "-c", 'echo "$0"', "{label}"), "R&D"),
    (command("python3", "-c", "import sys; print(sys.argv[2])", "-c", "{label}"), "R&D"),
    (command("sh", "-e", "show.sh", "-c", "{label}"), "R&D"),
    (command("awk", "-v", "x={label}", "BEGIN { print x }"), "R&D"),
    (command("sh", "-c", "echo '{label}'"), "two  words"),
])
def test_values_outside_code_stay_free(troupe, settings, label):
    troupe.write("show.sh", 'echo "$2"')
    campaign(troupe, settings + f'inputs = ["show.sh"]\nparams.label = "{label}"')
    troupe("run", "c.toml", "--out", "run")
    assert troupe("logs", "run", "--raw").stdout == label + "\n"


def test_code_is_pasted_on_request(troupe):
    campaign(troupe, shell("echo abc | {filter}") + 'paste_as_code = ["filter"]\nparams.filter = "rev | tr a x"')
    troupe("run", "c.toml", "--out", "run")
    assert troupe("logs", "run", "--raw").stdout == "cbx\n"


@pytest.mark.parametrize("settings", [
    'templates = ["in.nml"]', 'outputs = ["{rhoo}.dat"]', 'checkpoint = "{rhoo}"', 'stdin = "{rhoo}\\n"',
    'env.RHO = "{rhoo}"'])
def test_a_misspelt_placeholder_gets_a_hint_wherever_it_stands(troupe, settings):
    troupe.write("in.nml", "rho = {rhoo}\n")
    campaign(troupe, f'command = ["true"]\nsweep.rho = [1, 2]\n{settings}')
    assert troupe("check", "c.toml").stderr.count("did you mean {rho}?") == 1


def test_a_placeholder_in_setup_is_refused(troupe):
    campaign(troupe, 'command = ["true"]\nsetup = "export RHO={rho}"\nsweep.rho = [1, 2]')
    assert "takes no placeholder" in troupe("check", "c.toml", status=2).stderr


def test_an_interpreters_script_is_shipped_without_being_listed(troupe):
    troupe.write("model.sh", "echo 1")
    campaign(troupe, command("sh", "./model.sh"))
    troupe("run", "c.toml", "--out", "run")
    troupe.write("model.sh", "echo 2")
    troupe("resume", "run")
    assert troupe("logs", "run", "--raw").stdout == "1\n"
    assert "model.sh" in troupe("run", "c.toml", "--out", "run", status=2).stderr


def test_another_file_that_is_named_but_is_no_input_is_refused(troupe):
    troupe.write("data.txt", "1")
    for settings in (shell("wc -l <./data.txt | cat"), command("model", "--config=data.txt")):
        campaign(troupe, settings)
        assert "'data.txt', but runs in a folder that holds only" in troupe("check", "c.toml", status=2).stderr
        campaign(troupe, settings + 'inputs = ["data.txt"]')
        troupe("check", "c.toml")
    for settings in (shell("model >data.txt; cat data.txt"), command("model", "data.txt") + 'outputs = ["*.txt"]'):
        campaign(troupe, settings)
        assert "data.txt" not in troupe("check", "c.toml").stderr


def test_infinities_reach_a_program_as_typed_or_are_refused(troupe):
    command = shell("""echo '{"got": "{x}"}'""")
    campaign(troupe, command + "sweep.x = [inf, -inf, nan]")
    troupe("run", "c.toml", "--out", "run")
    assert [row["got"] for row in json_rows(troupe)] == ["inf", "-inf", "nan"]
    campaign(troupe, command + "params.x = { bounds = [0, inf] }")
    assert "JSON, which has no inf" in troupe("check", "c.toml", status=2).stderr
