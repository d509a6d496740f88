import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from camostats.cli.main import main


def run_script(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


@pytest.mark.parametrize("command", main.commands)
def test_help_of_each_command_has_example(cli, command):
    assert f"  camostats {command}" in cli(command, "--help").stdout.partition("Example")[2]


def test_help_imports_no_numerical_library():
    process = run_script(
        "import sys; from camostats.cli.main import main\n"
        "for name in main.list_commands(None): main([name, '--help'], standalone_mode=False)\n"
        "libraries = {'numpy', 'pandas', 'numba', 'torch', 'matplotlib'}\n"
        "sys.exit(sorted(libraries & set(sys.modules)) or 0)"
    )
    assert process.returncode == 0, process.stderr


def test_main_without_torch_runs_statistics_and_prints_install_hint():
    process = run_script(
        "import sys; from camostats.cli.main import main\n"
        "class TorchBlocker:\n"
        "    def find_spec(self, name, *_):\n"
        "        if name == 'torch': raise ModuleNotFoundError(name=name)\n"
        "sys.meta_path.insert(0, TorchBlocker())\n"
        "main(['overlap'], standalone_mode=False); main(['train'])"
    )
    assert "UPU" in process.stdout
    assert process.stderr.splitlines()[-1].endswith('pip install ".[model]"')


def test_shell_completion_lists_commands_and_choices():
    def complete_words(words):
        env = {"_CAMOSTATS_COMPLETE": "bash_complete", "COMP_WORDS": words}
        return CliRunner().invoke(main, env=env | {"COMP_CWORD": str(words.count(" "))}).stdout

    assert complete_words("camostats over").split() == ["plain,overlap"]
    assert complete_words("camostats train --method camo").split() == ["plain,camoboost"]
    assert complete_words("camostats evaluate --method xgb,ml").split() == ["plain,xgb,mlp"]


def test_help_lists_each_command_with_summary_in_sections(cli):
    sections = cli("--help").stdout.partition("Start here:")[2]
    assert re.findall(r"^(\w+):$", sections, re.MULTILINE) == [
        "Data",
        "Camouflage",
        "Investigation",
        "Detection",
    ]
    assert sorted(re.findall(r"^  (\w+) +\w", sections, re.MULTILINE)) == sorted(main.commands)
