"""Hive's SerDes by name, and a Hive Metastore as the catalog's store."""
