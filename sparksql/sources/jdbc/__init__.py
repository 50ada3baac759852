"""PostgreSQL and SQLite behind JDBC's URLs and Spark's options. ADBC's drivers carry the rows as Arrow batches."""
