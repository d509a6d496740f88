import gzip

import numpy as np
import pandas as pd
import pytest

import camostats as cs
from camostats.io.tables import cells
from camostats.io.tables.dates import parse_dates
from camostats.io.tables.reader import find_column, read_table
from camostats.io.tables.writer import write_table

PLAIN_CSV = """\
id,shop,day,amount,fraud
007,Café,2024-01-13,1234.5,yes
7,Café,2024-01-20,-2.25,no
NA,O'Neil,2024-01-02,,no
x,O'Neil,2024-02-03,0.5,
"""
EUROPEAN_CSV = """\
id;shop;day;amount;fraud
007;Café;13.01.2024;1.234,5;YES
7;Café;20.01.2024;-2,25;No
NA;O'Neil;02.01.2024;;No
x;O'Neil;03.02.2024;0,5;
"""


def replace_text(*pairs):
    text = PLAIN_CSV
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        text = text.replace(old, new, 1)
    return text.encode()


def replace_days(*days):
    original_days = "2024-01-13", "2024-01-20", "2024-01-02", "2024-02-03"
    return replace_text(*(text for pair in zip(original_days, days, strict=True) for text in pair))


CSV_VARIANTS = {
    "semicolons and decimal commas": EUROPEAN_CSV.encode(),
    "sep line": b"sep=;\r\n" + EUROPEAN_CSV.encode(),
    "byte-order mark": PLAIN_CSV.encode("utf-8-sig"),
    "windows": PLAIN_CSV.replace("\n", "\r\n").encode("cp1252"),
    "unicode text": PLAIN_CSV.replace(",", "\t").encode("utf-16"),
    "title rows": b"Claims, first quarter\n\n" + PLAIN_CSV.encode(),
    "padded title rows": b"Claims,,,,\nExported,today,,,\n,,,,\n" + PLAIN_CSV.encode(),
    "empty rows and columns": PLAIN_CSV.replace("\n", ",\n,,,,,\n \n").encode(),
    "header case and spaces": replace_text("id,shop,day", " ID , Shop,DAY "),
    "spaces after commas": PLAIN_CSV.replace(",", ", ").encode(),
    "repeated header": replace_text("NA,", "id,shop,day,amount,fraud\nNA,"),
    "total row": PLAIN_CSV.encode() + b"Total,,,1232.75,\n",
    "index column": "".join(
        f"{n - 1 if n else ''},{line}\n" for n, line in enumerate(PLAIN_CSV.splitlines())
    ).encode(),
    "currency": replace_text("1234.5", '"$1,234.50"', "-2.25", "(2.25)", ",,no", ",n/a,no"),
    "typography": replace_text("O'Neil", "O\u2019Neil", "Café", "Cafe\u0301", "-2.25", "−2.25"),
    "month first": replace_days("1/13/2024", "1/20/2024", "1/2/2024", "2/3/2024"),
    "day first": replace_days("13/01/24", "20/01/24", "02/01/24", "03/02/24"),
    "month names": replace_days("13 Jan 2024", '"January 20, 2024"', "02-Jan-24", "Feb 3 2024"),
    "zones": replace_days(
        "2024-01-13T02:00+02:00", "2024-01-20", "2024-01-02T00:00Z", "2024-02-03 01:00 UTC+1"
    ),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("cell", ["€5", "£3", "°"])
def test_read_table_single_non_ascii_symbol_is_decoded(cell, encoding, tmp_path):
    (tmp_path / "t.csv").write_text(f"id,k\n983272401000,{cell}\n", encoding)
    assert read_table(tmp_path / "t.csv")["k"].tolist() == [cell]


def test_build_boolean_column_is_equal_for_csv_and_dataframe(tmp_path):
    frame = pd.DataFrame({"id": [*"aab"], "k": "x", "night": [True, False, True]})
    frame.to_csv(tmp_path / "t.csv", index=False)
    for table in (frame, tmp_path / "t.csv"):
        assert cs.build(table, node="id", same="k").features["night"].tolist() == [0.5, 1]


def build_graph(path, **options):
    return cs.build(path, node="id", label="fraud", near="N=shop@day:7d", time="day", **options)


@pytest.mark.parametrize("variant", [*CSV_VARIANTS, "gz", "jsonl", "xlsx", "parquet", "frame"])
def test_build_table_variants_give_same_graph(variant, tmp_path, get_edge_set):
    frame = pd.DataFrame(
        {
            "id": ["007", "7", "NA", "x"],
            "shop": ["Café", "Café", "O'Neil", "O'Neil"],
            "day": pd.to_datetime(["2024-01-13", "2024-01-20", "2024-01-02", "2024-02-03"]),
            "amount": [1234.5, -2.25, None, 0.5],
            "fraud": [True, False, False, None],
        }
    )
    path = tmp_path / f"t.{'csv' if variant in CSV_VARIANTS else variant.replace('gz', 'csv.gz')}"
    {
        "gz": lambda: path.write_bytes(gzip.compress(PLAIN_CSV.encode())),
        "jsonl": lambda: frame.to_json(path, orient="records", lines=True, date_format="iso"),
        "xlsx": lambda: frame.to_excel(path, startrow=2, startcol=1),
        "parquet": lambda: frame.to_parquet(path),
        "frame": lambda: None,
    }.get(variant, lambda: path.write_bytes(CSV_VARIANTS[variant]))()
    graph = build_graph(frame if variant == "frame" else path)
    assert list(graph.ids) == ["007", "7", "NA", "x"]
    assert graph.labels.tolist() == [1, 0, 0, -1]
    assert get_edge_set(graph, "N") == {("007", "7")}
    assert graph.times.tolist() == [1705104000, 1705708800, 1704153600, 1706918400]
    features = graph.features.rename(columns=str.lower)
    assert list(features) == ["shop", "amount"]
    assert features["shop"].tolist() == frame["shop"].tolist()
    np.testing.assert_equal(features["amount"].to_numpy(), frame["amount"].to_numpy())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (replace_days("01/02/2024", "03/04/2024", "", ""), r"row 1: '01/02/2024'.*--date-order"),
        (replace_days("13/02/2024", "02/13/2024", "", ""), "--date-order"),
        (replace_days("2024-01-13", "10:30", "", ""), "row 2: '10:30' is not a date"),
        (replace_days("2024-01-13", "2024-02-30", "", ""), "row 2: '2024-02-30' is not a date"),
        (replace_days("45304", "45311", "", ""), "unit is unknown"),
        (replace_text("1234.5", '"1,234"', "-2.25", "2", "0.5", "1"), r"'1,234'.*--decimal"),
        (replace_text(",,no", ",about 3,no"), "row 3: 'about 3' is not a number"),
        (replace_text("007", "1.23457E+18"), "has been rounded"),
        (replace_text("007", ""), "row 1: an empty cell names no node"),
        (replace_text("7,Café,2024-01-20", "7,Café,Paris,2024-01-20"), "has 6"),
        (replace_text(",yes", ',"yes'), "unterminated quote"),
        (b"", "is empty"),
        (PLAIN_CSV.encode()[:25], "no rows"),
        (bytes(range(256)), "not text"),
    ],
)
def test_build_ambiguous_or_malformed_table_raises(content, message, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(cs.CamostatsError, match=message):
        build_graph(tmp_path / "t.csv")


def test_parse_options_resolve_ambiguous_cells():
    column = pd.Series(["1,234", "2"])
    assert cells.parse_numbers(column, cells.ParseOptions(decimal=",")).tolist() == [1.234, 2]
    assert cells.parse_numbers(column, cells.ParseOptions(decimal=".")).tolist() == [1234, 2]
    for order, month in (("dmy", 2), ("mdy", 1)):
        dates = parse_dates(pd.Series(["01/02/2024 3:00 PM"]), cells.ParseOptions(date_order=order))
        assert (dates[0].month, dates[0].hour) == (month, 15)


def test_read_table_sheet_defaults_to_largest(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as workbook:
        pd.DataFrame({"about": ["claims"]}).to_excel(workbook, sheet_name="Cover", index=False)
        pd.DataFrame({"id": [1, 2], "k": [3.5, 4]}).to_excel(
            workbook, sheet_name="Data", index=False
        )
    assert read_table(tmp_path / "t.xlsx").to_dict("list") == {"id": ["1", "2"], "k": ["3.5", "4"]}
    assert list(read_table(tmp_path / "t.xlsx", sheet="Cover")) == ["about"]


def test_read_table_vertical_merge_fills_each_row(tmp_path):
    index = pd.MultiIndex.from_tuples([("x", 1), ("x", 2), ("y", 3)], names=["shop", "id"])
    pd.DataFrame({"v": 0}, index).to_excel(tmp_path / "t.xlsx", startcol=1, merge_cells=True)
    assert read_table(tmp_path / "t.xlsx")["shop"].tolist() == ["x", "x", "y"]


def test_read_table_long_integers_keep_all_digits(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"id": 1234567890123456789}\n{"id": null, "k": 1}\n')
    pd.DataFrame({"id": pd.array([1234567890123456789, None])}).to_parquet(tmp_path / "t.parquet")
    for name in ("t.jsonl", "t.parquet"):
        assert cells.parse_ids(read_table(tmp_path / name)["id"])[0] == "1234567890123456789"


def test_unknown_column_or_suffix_raises_with_choices(tmp_path):
    table = pd.DataFrame({"Node ": [1], "split": [2]})
    assert find_column(table, "node") == "Node "
    with pytest.raises(cs.CamostatsError, match=r"unknown column 'label'.*Node , split"):
        find_column(table, "label")
    with pytest.raises(cs.CamostatsError, match=r"\.xyz.*\.csv.*\.parquet"):
        write_table(table, tmp_path / "t.xyz")
    assert not list(tmp_path.iterdir())
