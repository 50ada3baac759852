"""A made-up shop, to try queries on. It is the same on every run."""

from __future__ import annotations

import datetime
import decimal
import os
import random
import shlex

from sparksql.errors import error
from sparksql.sql import SparkSession

_ORDERS = 20_000
_FIRST_DAY, _DAYS = datetime.date(2022, 1, 1), 1096
_GOODS = {
    "garden": ("hose", "rake", "planter", "lantern"),
    "kitchen": ("kettle", "skillet", "whisk", "teapot"),
    "office": ("stapler", "notebook", "lamp", "chair"),
    "outdoors": ("tent", "compass", "flask", "hammock"),
}
_FINISHES = ("plain", "sturdy", "deluxe")
_CITIES = ("Lisbon", "Nairobi", "Osaka", "Toronto", "Lima", "Oslo")


def write_shop(spark: SparkSession, folder: str) -> str:
    """Writes `products` and `orders` under the folder, and says how to query them."""
    products_path, orders_path = os.path.join(folder, "products"), os.path.join(folder, "orders")
    for path in (products_path, orders_path):
        if os.path.lexists(path):
            raise error("EXAMPLE_ALREADY_EXISTS", path=path)
    draw = random.Random(2022).random  # the one method whose numbers Python keeps from release to release

    kinds = [(f"{finish} {good}", group) for group, goods in _GOODS.items() for good in goods for finish in _FINISHES]
    products = [
        (number, name, group, decimal.Decimal(499 + 100 * int(90 * draw())).scaleb(-2))
        for number, (name, group) in enumerate(kinds, 1)
    ]
    days = sorted(_FIRST_DAY + datetime.timedelta(int(_DAYS * draw() ** 0.8)) for _ in range(_ORDERS))
    orders = [
        (
            number,
            day,
            _CITIES[int(len(_CITIES) * draw() ** 1.5)],
            1 + int(len(products) * draw()),
            1 + int(5 * draw() ** 2),
            day.year,
        )
        for number, day in enumerate(days, 1)
    ]

    product_columns = "product_id INT, name STRING, category STRING, price DECIMAL(7,2)"
    order_columns = "order_id BIGINT, order_date DATE, city STRING, product_id INT, quantity INT, year INT"
    spark.createDataFrame(products, product_columns).coalesce(1).write.parquet(products_path)
    spark.createDataFrame(orders, order_columns).coalesce(1).write.partitionBy("year").parquet(orders_path)

    query = f"SELECT year, count(*) FROM parquet.`{orders_path.replace('`', '``')}` GROUP BY year ORDER BY year"
    return (
        f"Wrote {len(products)} products to {products_path} and {_ORDERS} orders to {orders_path}. Try:\n"
        f"  sparksql sql -e {shlex.quote(query)}"
    )
