"""Parquet files, and directories of them with Hive partitioning."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from camostats.core import ARROW_STRING_DTYPES
from camostats.errors import CamostatsError
from camostats.parallel import get_thread_count, require_memory

# In nanoseconds, Spark's timestamps would silently overflow outside the years 1677 to 2262.
_READ_OPTIONS = {"coerce_int96_timestamp_unit": "us"}


def read_parquet(path: Path) -> pd.DataFrame:
    """Read a Parquet file or directory with its stored column types."""
    with translate_parquet_errors(path):
        files = [str(file) for file in list_parquet_files(path)]
        row_count = sum(pq.read_metadata(file).num_rows for file in files)
        required_bytes = 2 * 8 * row_count * len(pq.read_schema(files[0]))
        remedy = "if it is an edge list, run `camostats convert` to a .camo store"
        require_memory(required_bytes, f"reading the {row_count:,} rows of {path}", remedy)
        if path.is_file():
            file = pq.ParquetFile(path, **_READ_OPTIONS)
            return to_dataframe(file.read(use_threads=get_thread_count() > 1))
        import pyarrow.dataset

        dataset = pyarrow.dataset.dataset(
            files,
            format=pyarrow.dataset.ParquetFileFormat(**_READ_OPTIONS),
            partitioning="hive",
            partition_base_dir=str(path),
        )
        return to_dataframe(dataset.to_table(use_threads=get_thread_count() > 1))


def list_parquet_files(path: Path) -> list[Path]:
    """Return `[path]`, or a directory's files except hidden ones and markers like `_SUCCESS`."""
    if path.is_file():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.is_file()
        and not any(name.startswith((".", "_")) for name in file.relative_to(path).parts)
        and file.suffix.lower() in (".parquet", ".pq", ".parq", "")
    )
    if not files:
        raise CamostatsError(f"{path} is a directory without Parquet files; pass a file instead")
    return files


def to_dataframe(table: pa.Table) -> pd.DataFrame:
    """Convert `table` to pandas. 64-bit integers with nulls become nullable instead of float."""
    dtypes = dict(ARROW_STRING_DTYPES)
    if any(column.null_count for column in table.columns):
        dtypes |= {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    return table.to_pandas(ignore_metadata=True, types_mapper=dtypes.get).rename(columns=str.strip)


@contextmanager
def translate_parquet_errors(path: Path) -> Iterator[None]:
    """Convert Arrow's exceptions to a one-line `CamostatsError` that names `path`."""
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        reason = str(error).strip().partition("\n")[0].rsplit(": ", 1)[-1]
        raise CamostatsError(f"cannot read {path} as Parquet ({reason}); export it again") from None
