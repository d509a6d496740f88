"""Properties that hold for several commands."""

import json
import multiprocessing
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import camostats as cs
import cofraud
from camostats.cli.main import main


@pytest.mark.parametrize("command", ["profile", "overlap", "pagerank", "synergy", "suspects"])
def test_statistics_command_text_has_at_most_100_columns(cli, command):
    result = cli(command)
    assert "synthetic" in result.stderr
    assert 0 < max(map(len, result.stdout.splitlines())) <= 100


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["overlap", "--pair", "UPU,XYZ"], "UPU, USU, UVU"),
        (["overlap", "--pair", "UPU"], "two different relations"),
        (["overlap", "--expected"], "-o"),
        (["pagerank", "--relation", "XYZ"], "UPU, USU, UVU"),
        (["pagerank", "-o", "out.docx"], ".csv"),
        (["synergy", "--unlabelled-prefix", 2000], "suspects"),
    ],
)
def test_statistics_command_invalid_option_names_remedy(cli, arguments, remedy):
    result = cli(*arguments, fails=True)
    assert remedy in result.stderr and not result.stdout


@pytest.mark.parametrize(
    "n_nodes, n_relations, fraud_rate",
    [(0, 2, 0), (1, 2, 1), (2, 3, 0.5), (60, 1, 0), (40, 20, 0.4)],
)
def test_statistics_command_degenerate_graph_succeeds_or_reports_error(
    cli, n_nodes, n_relations, fraud_rate
):
    graph = cs.synthetic(n_nodes, n_relations=n_relations, fraud_rate=fraud_rate, n_features=0)
    cs.save(graph, "g.camo")
    cli("overlap", "g.camo", "--measure", "lift", fails=n_relations == 1)
    assert "PageRank UPU: " in cli("pagerank", "g.camo").stdout
    assert "score" in cli("suspects", "g.camo").stdout
    cli("synergy", "g.camo", fails=n_relations < 20)


def test_quick_start_commands_on_amazon_write_figures(cli, data_directory):
    shutil.copy(data_directory / "amazon_sample.mat", "amazon.mat")
    assert "0.56" in cli("overlap", "amazon.mat", "--pair", "UPU,USU").stdout
    assert "amazon.mat" in cli("pagerank", "--plot").stderr
    cli("train", "--epochs", 10)
    stdout = cli("casestudy", "--model", "cofraud.pt").stdout
    paths = [line.split()[1] for line in stdout.splitlines() if line.startswith("Wrote")]
    assert paths
    assert all(Path(path).stat().st_size for path in paths)


def test_quick_start_commands_without_data_use_synthetic_graph(cli):
    assert "synthetic" in cli("pagerank", "--plot").stderr
    assert "synthetic" in cli("casestudy", "--model", "cofraud.pt").stderr


def generate_edge_case_graphs():
    for count in (0, 1, 2):
        yield (
            f"{count} nodes",
            cs.Graph(dict.fromkeys("AB", np.ones((count, count))), np.arange(count)),
        )
    yield "one relation", cs.synthetic(200).replace(relations={"A": cs.synthetic(200)["UPU"]})
    yield "twenty relations", cs.synthetic(200, n_relations=20)
    yield "no labels", cs.synthetic(200).replace(labels=None)
    yield "one class", cs.synthetic(200).replace(labels=np.zeros(200), features=None)


@pytest.mark.parametrize("case", [case for case, _ in generate_edge_case_graphs()])
def test_command_edge_case_graph_succeeds_or_reports_error(cli, case):
    cs.save(dict(generate_edge_case_graphs())[case], "g.camo")
    for line in [
        "info g.camo --json",
        "convert g.camo g.mat",
        "convert g.camo edges.csv",
        "info g.mat",
        "info edges.csv",
        "audit g.camo --json",
        "overlap g.camo -o o.csv --json",
        "pagerank g.camo -o p.csv",
        "synergy g.camo --json",
        "suspects g.camo",
        "features g.camo -o f.csv --json",
        "train g.camo --method camoboost --epochs 2 --set trees=5 -o boost.pt",
        "train g.camo --epochs 2 --json",
        "predict g.camo --model cofraud.pt --json",
        "casestudy g.camo --model cofraud.pt --json",
        "explain g.camo 0 --json",
        "report g.camo",
        "evaluate g.camo --method mlp --seeds 1 --epochs 2 --json",
        "backtest g.camo --method mlp --epochs 2 --json",
    ]:
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == 0 or result.stderr.splitlines()[-1].startswith("Error: "), line
        command = line.split()[0]
        is_supported = case == "twenty relations" and command != "backtest"  # it has no times
        if is_supported or command in ("info", "pagerank", "audit"):
            assert result.exit_code == 0, result.stderr
        if result.exit_code == 0 and "--json" in line:
            assert isinstance(json.loads(result.stdout), dict), line


# Command line → one of the files that it writes.
OUTPUT_BY_COMMAND = {
    "build e.nodes.parquet --same node -o out.camo": "out.camo",
    "convert g.camo out.mat": "out.mat",
    "convert g.camo out.csv": "out.csv",
    "convert e.parquet out.camo": "out.camo",
    "audit g.camo -o out.csv": "out.csv",
    "overlap g.camo -o out.csv.gz": "out.csv.gz",
    "pagerank g.camo -o out.parquet": "out.parquet",
    "pagerank g.camo -o out.xlsx": "out.xlsx",
    "pagerank g.camo --verdicts out.tex": "out.tex",
    "synergy g.camo -o out.csv": "out.csv",
    "suspects g.camo -o out.csv": "out.csv",
    "features g.camo -o out.csv": "out.csv",
    "explain g.camo 0 --plot-dir .": "node_0.png",
    "train g.camo --epochs 1 -o out.pt": "out.pt",
    "predict g.camo --model m.pt -o out.csv": "out.csv",
    "casestudy g.camo --model m.pt -o out.csv": "out.csv",
    "report g.camo -o out.html": "out.html",
    "evaluate g.camo --method mlp --seeds 1 --epochs 1 -o out.md": "out.md",
    "demo -o .": "synthetic.mat",
}


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory, graph = tmp_path_factory.mktemp("inputs"), cs.synthetic(150, n_relations=2)
    cs.save(graph, directory / "g.camo")
    cs.save(graph, directory / "e.parquet")
    cofraud.COFRAUD(epochs=1).fit(graph).save(directory / "m.pt")
    return directory


@pytest.mark.skipif(sys.platform == "win32", reason="requires RLIMIT_FSIZE")
@pytest.mark.parametrize(("line", "target"), OUTPUT_BY_COMMAND.items())
def test_command_write_failure_or_kill_preserves_existing_files(
    line, target, input_directory, tmp_path
):
    from fault_injection import simulate_write_failure

    shutil.copytree(input_directory, tmp_path, dirs_exist_ok=True)
    for name in (target, "out.nodes.csv"):
        (tmp_path / name).write_text("previous result")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    context = multiprocessing.get_context("forkserver")  # imports the preloaded modules once
    context.set_forkserver_preload(
        ["cofraud.model.network", "cofraud.casestudy.reporting", "sklearn.linear_model", "igraph"]
    )
    process = context.Process(target=simulate_write_failure, args=(tmp_path, line, target))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGXFSZ
    assert list(tmp_path.glob(f".partial-*-{target}"))
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(
    "line", [line for line in OUTPUT_BY_COMMAND if not line.startswith("demo")]
)
def test_command_json_lists_graph_and_written_files(line, cli, input_directory):
    shutil.copytree(input_directory, ".", dirs_exist_ok=True)
    before = set(Path().rglob("*.*"))
    output = cli(*line.split(), "--json")
    result = json.loads(output.stdout)
    created_paths = {path for path in set(Path().rglob("*.*")) - before if path.suffix != ".json"}
    assert set(map(Path, result["files"])) == created_paths
    assert result["graph"].startswith(("g.", "e."))
    assert all(warning in output.stderr for warning in result["warnings"])
