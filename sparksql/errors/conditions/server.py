"""Conditions of the server, and of the limits on its clients."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "PATH_NOT_ALLOWED": Condition(
        e.AnalysisException, "42501", "{path} lies outside the folders that this server opens with --allow-path."
    ),
    "CANNOT_START_SERVER": Condition(e.IllegalArgumentException, "08001", "The server cannot start: {problem}."),
    "INVALID_PASSWORD_FILE": Condition(e.IllegalArgumentException, "F0000", "Cannot use {path}: {problem}."),
    "LOGIN_FAILED": Condition(e.SparkException, "28000", "The server refused the login: {reason}."),
    "SERVER_IS_STOPPING": Condition(e.SparkException, "57P01", "The server is stopping and takes no new work."),
    "SERVER_LIMIT_EXCEEDED": Condition(e.SparkException, "54000", "The limit on {what} is {most}; see {key}."),
    "QUERY_TIMED_OUT": Condition(e.SparkException, "HYT00", "The statement was stopped after {seconds} s."),
    "INVALID_SERVER_REQUEST": Condition(e.SparkException, "HY000", "The server cannot follow the request: {problem}."),
}
