"""Settings of the lasting catalog and of writes to its tables."""

from sparksql.settings.base import BOOLEAN, TEXT, Setting, one_of

WAREHOUSE = Setting(
    "spark.sql.warehouse.dir",
    TEXT,
    "spark-warehouse",
    "The folder of the managed tables. It is read when the first session starts.",
)
STORE_FOLDER = Setting(
    "sparksql.catalog.folder",
    TEXT,
    "",
    "The local folder of the catalog's store, if it is not to lie in the warehouse. It is read with the warehouse.",
)
METASTORE_URIS = Setting(
    "hive.metastore.uris",
    TEXT,
    "",
    "A Hive Metastore to use as the catalog, as `thrift://HOST:PORT`, with commas between several. It is read with the "
    "warehouse.",
)
HADOOP_METASTORE_URIS = Setting("spark.hadoop.hive.metastore.uris", TEXT, "", "Another name of `hive.metastore.uris`.")
PLACES = (WAREHOUSE, STORE_FOLDER, METASTORE_URIS, HADOOP_METASTORE_URIS)
DEFAULT_DATABASE = Setting(
    "spark.sql.catalog.spark_catalog.defaultDatabase", TEXT, "default", "The current database until a `USE`."
)
STORE_ASSIGNMENT = Setting(
    "spark.sql.storeAssignmentPolicy",
    one_of("ANSI", "LEGACY", "STRICT"),
    "ANSI",
    "Which casts an INSERT makes: those within a family of types, all that CAST allows, or those that lose nothing.",
)
VIEW_COMPENSATION = Setting(
    "spark.sql.legacy.viewSchemaCompensation",
    BOOLEAN,
    "true",
    "A view without WITH SCHEMA casts changed columns to its first types. Otherwise it only widens them.",
)
