"""Batches from the tables that labs keep: event logs, and exports with one row a trial."""

from schemas.tables.formats import Upload
from schemas.tables.layout import TableSchema
from schemas.tables.study import read_batch

__all__ = ["TableSchema", "Upload", "read_batch"]
