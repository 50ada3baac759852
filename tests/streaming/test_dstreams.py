import queue
import socket
from operator import add

import pytest

from sparksql.errors import PySparkException
from sparksql.streaming import StreamingContext

TICK = 0.01


def run(ssc, ticks, *streams):
    """Each stream's batches during the first ticks."""
    found, times = [[] for _ in streams], []
    for stream, batches in zip(streams, found):
        stream.foreachRDD(lambda rdd, batches=batches: batches.append(sorted(rdd.collect())))

    def count(time, rdd):
        times.append(time)
        if len(times) == ticks:
            ssc.stop(False)

    ssc.queueStream([]).foreachRDD(count)
    ssc.start()
    ssc.awaitTermination()
    assert times == sorted(set(times))
    return found


@pytest.fixture
def ssc(spark):
    context = StreamingContext(spark.sparkContext, TICK)
    yield context
    context.stop(False)


def test_windows_slide_over_the_batches(ssc):
    words = ssc.queueStream([["a", "b"], ["a"], [], ["c"]])
    pairs = words.map(lambda word: (word, 1))
    counts, sizes, joined = run(
        ssc,
        4,
        pairs.reduceByKeyAndWindow(add, None, 3 * TICK, 2 * TICK),
        words.countByWindow(2 * TICK, TICK),
        pairs.join(pairs.filter(lambda pair: pair[0] > "a")),
    )
    assert counts == [[("a", 2), ("b", 1)], [("a", 1), ("c", 1)]]
    assert sizes == [[2], [3], [1], [1]]
    assert joined == [[("b", (1, 1))], [], [], [("c", (1, 1))]]


def test_state_is_updated_dropped_and_restored(spark, tmp_path):
    def totals(*batches):
        def set_up():
            ssc = StreamingContext(spark.sparkContext, TICK)
            made.append(ssc.queueStream(batches).updateStateByKey(lambda new, old: sum(new) + (old or 0) or None))
            return ssc

        made = []
        ssc = StreamingContext.getOrCreate(str(tmp_path), set_up)
        return run(ssc, len(batches) + 1, *made)[0][:-1]

    assert totals([("a", 1), ("b", 2)], [("a", -1)]) == [[("a", 1), ("b", 2)], [("b", 2)]]
    assert totals([("b", 3)]) == [[("b", 5)]]


def test_sockets_and_new_files_give_lines(ssc, tmp_path):
    (tmp_path / "old").write_text("old")
    arrived = queue.Queue()
    with socket.create_server(("127.0.0.1", 0)) as server:
        lines = ssc.socketTextStream(*server.getsockname()).union(ssc.textFileStream(str(tmp_path)))
        lines.foreachRDD(lambda rdd: list(map(arrived.put, rdd.collect())))
        ssc.start()
        with server.accept()[0] as client:
            client.sendall(b"sent\n")
            (tmp_path / ".new").write_text("filed")
            (tmp_path / ".new").rename(tmp_path / "new,[1]")
            assert {arrived.get(), arrived.get()} == {"sent", "filed"}


def test_mistakes_are_named(ssc):
    numbers = ssc.queueStream([[0]])
    with pytest.raises(PySparkException, match="multiple"):
        numbers.window(1.5 * TICK)
    with pytest.raises(PySparkException, match="Nothing would run"):
        ssc.start()
    numbers.map(lambda number: 1 / number).pprint()
    ssc.start()
    with pytest.raises(Exception, match="division by zero"):
        ssc.awaitTermination()
