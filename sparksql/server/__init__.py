"""A server for HiveServer2's Thrift protocol.

`listener` takes connections, `admission` says who gets in, and `service` answers one connection's calls. A statement is
an `operation` on a thread of its own, whose `results` wait in blocks until `pages` turns them into Thrift's bytes.
"""
