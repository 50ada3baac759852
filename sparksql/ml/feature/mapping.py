"""The base of the stages that turn one vector into another."""

from __future__ import annotations

import pyarrow as pa

from sparksql.ml.base import Transformer
from sparksql.ml.batches import VECTOR, VectorBatch
from sparksql.ml.columns import appended, applied, attributes_of, vectors
from sparksql.ml.param.shared import OneToOne
from sparksql.sql import DataFrame


class VectorMapper(Transformer, OneToOne):
    def _mapped(self, batch: VectorBatch) -> pa.Array:
        raise NotImplementedError

    def _input_size(self) -> int | None:
        return None

    def _output_size(self) -> int | None:
        return self._input_size()

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name, size = self.getInputCol(), self._input_size()
        column = applied(lambda array: self._mapped(VectorBatch(array, name, size)), VECTOR, vectors(dataset, name))
        known = self._output_size() or attributes_of(dataset, name).get("num_attrs")
        return appended(dataset, self.getOutputCol(), column, None if known is None else {"num_attrs": known})
