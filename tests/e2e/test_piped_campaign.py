"""`troupe run -`."""

CAMPAIGN = """
[[experiment]]
name = "piped"
kind = "command"
command = ["cat", "row.json"]
inputs = ["row.json"]
samples = 2
"""


def test_a_piped_campaign_finds_its_files_in_the_working_directory(troupe):
    troupe.write("row.json", '{"x": 5}')
    troupe("run", "-", "--out", "run", input=CAMPAIGN)
    troupe("resume", "run", "--redo", "piped")
    assert [row["x"] for row in troupe.rows("run")] == ["5", "5"]
    assert "stdin:8:" in troupe("run", "-", input=CAMPAIGN + "retrys = 1", status=2).stderr


def test_a_private_file_on_standard_input_makes_the_folder_private(troupe):
    troupe.write("row.json", '{"x": 5}')
    secret = troupe.write("secret.toml", CAMPAIGN)
    secret.chmod(0o600)
    with secret.open() as text:
        troupe("run", "-", stdin=text)
    assert (troupe.folder / "runs/stdin").stat().st_mode & 0o077 == 0
