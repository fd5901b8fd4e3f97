"""Uses a node through impyla. The arguments are a new database, and the keywords of connect() as JSON."""

import datetime
import json
import sys
from decimal import Decimal

from impala._thrift_gen.ImpalaService.ttypes import TPingImpalaHS2ServiceReq
from impala.dbapi import connect
from impala.error import HiveServer2Error, OperationalError

ENDLESS = "SELECT a.n FROM default.numbers a, default.numbers b, default.numbers c, default.numbers d"


def same(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


def fails(kind, text, action):
    try:
        action()
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no error with {text!r}")


def check_types(cursor):
    cases = [
        ("BOOLEAN", "true", True),
        ("TINYINT", "-128", -128),
        ("SMALLINT", "300", 300),
        ("INT", "70000", 70000),
        ("BIGINT", "9223372036854775807", 2**63 - 1),
        ("FLOAT", "1.5", 1.5),
        ("DOUBLE", "0.1", 0.1),
        ("DECIMAL(38,3)", "-12345678901234567890.125", Decimal("-12345678901234567890.125")),
        ("STRING", "'é\\t😀'", "é\t😀"),
        ("VARCHAR(2)", "'abc'", "ab"),
        ("CHAR(3)", "'a'", "a  "),
        ("BINARY", "'ab'", b"ab"),
        ("DATE", "'0001-02-03'", datetime.date(1, 2, 3)),
        ("TIMESTAMP", "'2020-01-31 12:00:00.000007'", datetime.datetime.fromisoformat("2020-01-31 12:00:00.000007")),
    ]
    values = ", ".join(f"CAST({literal} AS {kind})" for kind, literal, _ in cases)
    cursor.execute(f"SELECT * FROM (VALUES (0 k, {values}, NULL), (1{', NULL' * (len(cases) + 1)})) v ORDER BY k")
    same([column[1] for column in cursor.description[1:-1]], [kind.split("(")[0] for kind, _, _ in cases])
    same(cursor.description[8][4:6], (38, 3))
    same(cursor.fetchall(), [(0, *(value for _, _, value in cases), None), (1, *[None] * (len(cases) + 1))])


def check_writes(cursor):
    cursor.execute("CREATE TABLE t (a INT, b STRING) PARTITIONED BY (y INT) STORED AS PARQUET")
    cursor.execute("INSERT INTO t PARTITION (y) SELECT n, 'x', n % 3 FROM default.numbers")
    same((cursor.rowcount, cursor.rowcounts[0]), (1000, 1000))
    cursor.executemany("INSERT INTO t PARTITION (y=9) VALUES (%s, %s)", [(1, "it's"), (2, None)])
    same(cursor.rowcount, 2)
    cursor.execute("SELECT b FROM t WHERE y = 9 ORDER BY a", configuration={"MEM_LIMIT": "512m"})
    same(cursor.fetchall(), [("it's",), (None,)])
    assert "MEM_LIMIT=512m" in cursor.get_profile()
    same(json.loads(cursor.get_profile(3))["kind"], "QUERY")
    scan = cursor.get_summary().nodes[-1]
    assert "SCAN" in scan.label, scan
    same((scan.num_children, scan.num_hosts, len(scan.exec_stats)), (0, 1, 1))


def check_long_result(cursor):
    cursor.execute("SELECT a.n * 30 + b.n FROM default.numbers a, default.numbers b WHERE b.n < 30")
    same(sorted(n for (n,) in cursor), list(range(30000)))


def check_problems(cursor):
    fails(HiveServer2Error, "Could not resolve", lambda: cursor.execute("SELECT nothing FROM t"))
    fails(OperationalError, "verflow", lambda: cursor.execute("SELECT sum(a * 9223372036854775807) FROM t"))
    cursor.execute("SELECT * FROM (SELECT a FROM t ORDER BY a) v")
    cursor.fetchall()
    assert "ORDER BY" in cursor.get_log()
    cursor.execute(ENDLESS)
    same(len(cursor.fetchmany(10)), 10)
    cursor.cancel_operation(reset_state=False)
    same(cursor.status(), "CANCELED_STATE")
    fails(HiveServer2Error, "Cancelled", cursor.fetchall)


def check_metadata(cursor, database):
    assert cursor.ping() and cursor.database_exists(database)
    assert cursor.table_exists("t", database) and not cursor.table_exists("u")
    same(cursor.get_table_schema("t", database), [("a", "INT"), ("b", "STRING"), ("y", "INT")])
    cursor.get_functions()
    assert "concat" in [row[2] for row in cursor.fetchall()]
    reply = cursor.session.client.PingImpalaHS2Service(TPingImpalaHS2ServiceReq(cursor.session.handle))
    assert reply.version.startswith("Oribi") and reply.webserver_address.startswith("http"), reply


def main():
    database, settings = sys.argv[1], json.loads(sys.argv[2])
    with connect(**settings) as connection, connection.cursor(user="me") as cursor:
        cursor.execute("SELECT user()")
        same(cursor.fetchall(), [(settings.get("user", "me"),)])
        cursor.execute(f"CREATE DATABASE {database}")
        cursor.execute(f"USE {database}")
        check_types(cursor)
        check_writes(cursor)
        check_long_result(cursor)
        check_problems(cursor)
        check_metadata(cursor, database)


main()
