"""orcsmith's tables in DuckDB, Polars, pandas and pyarrow, with columns and filters pushed down."""

from ._dataset import Dataset, dataset
from ._process import OrcsmithError
from ._snapshot import ScanStats

__all__ = ["Dataset", "OrcsmithError", "ScanStats", "dataset"]
