"""`tern` itself, `tern info`, and the page of settings."""

import json

import pytest

from tools import settings_page


def settings_of(tern, **environment):
    info = json.loads(tern("info", "--json", env=environment, check=True).stdout)
    return {setting["name"]: setting for setting in info["settings"]}


def test_a_setting_takes_one_line(tern):
    lines = tern("info", env={"TERN_EAGER_LIMIT": " 16k "}, check=True).stdout.splitlines()
    [line] = [line for line in lines if "TERN_EAGER_LIMIT=" in line]
    assert "TERN_EAGER_LIMIT=16K (environment)" in line and "[bytes; default 64K]" in line


def test_json_has_typed_values(tern):
    settings = settings_of(tern, TERN_EAGER_LIMIT="8G", TERN_HELPER="no")
    assert settings["TERN_EAGER_LIMIT"]["value"] == 8 << 30
    assert settings["TERN_HELPER"]["value"] is False
    assert (settings["TERN_WAIT"]["value"], settings["TERN_WAIT"]["origin"]) == ("auto", "default")


def test_missing_agrees_with_json(tern):
    listed = tern("info", "--missing", check=True).stdout.splitlines()
    assert listed == json.loads(tern("info", "--json").stdout)["missing"]
    assert "MPI_Send" not in listed


def test_misspelt_setting_gets_the_nearest_name(tern):
    assert "did you mean TERN_EAGER_LIMIT" in tern("info", env={"TERN_EGER_LIMIT": "1"}, check=True).stderr


def test_invalid_setting_is_refused(tern):
    result = tern("info", env={"TERN_WAIT": "nap"})
    assert result.returncode == 1 and "TERN_WAIT=nap" in result.stderr and "auto|spin|sleep" in result.stderr


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["inof"], "did you mean info"),
        (["info", "--jason"], "there is no option --jason"),
        (["info", "eager"], 'was given "eager"'),
        (["bench", "-n"], "-n needs a value"),
        ([], "usage: tern"),
    ],
)
def test_misuse(tern, arguments, message):
    result = tern(*arguments)
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr


def test_settings_page_is_current(prefix):
    assert settings_page.PAGE.read_text() == settings_page.current_page(prefix), "run `make docs`"
