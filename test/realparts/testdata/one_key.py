"""Prints the most bytes of row groups that a table's bounds cannot exclude for any one of some keys."""

import sys

import pyarrow.parquet
from pyiceberg.expressions import EqualTo
from pyiceberg.table import StaticTable

folder, column, *keys = sys.argv[1:]
table = StaticTable.from_metadata(folder)


def bytes_for(key):
    total = 0
    for task in table.scan(row_filter=EqualTo(column, key)).plan_files():
        footer = pyarrow.parquet.read_metadata(task.file.file_path)
        for group in map(footer.row_group, range(footer.num_row_groups)):
            chunks = [group.column(i) for i in range(group.num_columns)]
            bounds = next(chunk.statistics for chunk in chunks if chunk.path_in_schema == column)
            if bounds.min <= key <= bounds.max:
                total += sum(chunk.total_compressed_size for chunk in chunks)
    return total


print(max(map(bytes_for, keys)))
