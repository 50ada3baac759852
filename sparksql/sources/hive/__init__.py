"""The text files of Hive's tables: delimited, OpenCSV, JSON and regular expressions."""
