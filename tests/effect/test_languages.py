"""Commands and SQL are only classified here, never run."""

import pytest

from gateway.effect.shell import shell_reads
from gateway.effect.sql import sql_reads


@pytest.mark.parametrize(
    "command",
    ["ls -la", "cat 'a b' | grep x", "cd a && git status", "git log --oneline -5", "find . -name '*.py'", "ls *.py\n"],
)
def test_reading_commands(command):
    assert shell_reads(command)


@pytest.mark.parametrize(
    "command",
    [
        *("", "rm a", "ls; rm a", "ls\nrm a", "ls & rm a", "ls > a", "cat $(x)", "cat `x`", "A=1 ls", "./ls", "ls 'a"),
        *("find . -delete", "find . '-exec' x", "find *", "sort -o a b", "uniq a b", "rg --pre x y", "date -s 1"),
        *("git diff --output=a", "git -c a=b log", "git branch new", "git push", "echo 'a & del b'", "sed -i x a"),
    ],
)
def test_other_commands(command):
    assert not shell_reads(command)


@pytest.mark.parametrize(
    "sql",
    [
        "select * from t;",
        "SELECT count(*), max(a) FROM t WHERE b = 'drop table; it''s' -- note",
        "/* note */ WITH a AS (SELECT 1) SELECT * FROM a UNION SELECT 2",
        'SELECT "update", a::text FROM t WHERE b >= 1.5',
        "SELECT `a` FROM `t` LIMIT 1, 2",
        "SELECT TOP 5 [a] FROM t",
        "EXPLAIN ANALYZE SELECT a FROM t WHERE b <> 1",
        "SHOW TABLES",
        "PRAGMA table_info(t)",
    ],
)
def test_reading_sql(sql):
    assert sql_reads(sql)


@pytest.mark.parametrize(
    "sql",
    [
        *(
            "",
            "DELETE FROM t",
            "SELECT 1; SELECT 2",
            "SELECT 1 DELETE FROM t",
            "SELECT 1delete FROM t",
            "SELECT FROM (",
        ),
        "WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d",
        "SELECT * INTO u FROM t",
        "SELECT * FROM t FOR UPDATE",
        "SELECT * FROM t FOR SHARE",
        *(
            "SELECT nextval('s')",
            "SELECT mine()",
            "SELECT mine.lower(a)",
            'SELECT "mine"(1)',
            "SELECT mine /* a */ (1)",
        ),
        "SELECT NEXT VALUE FOR s",
        "EXPLAIN ANALYZE DELETE FROM t",
        "SELECT 1 /*! , sleep(9) */",
        "SELECT 1 --1, sleep(9)",
        "SELECT 'a\\''; DROP TABLE t; -- '",
        "SELECT 1 /* /* */ ' */ ; DROP TABLE t -- '",
        "SELECT $$'$$; DROP TABLE t -- '",
        "PRAGMA journal_mode = off",
        pytest.param("SELECT " + "1," * 10_000 + "1", id="huge"),
        pytest.param("SELECT " + "(" * 500 + "1" + ")" * 500, id="deep"),
        pytest.param("SELECT * FROM a" + " JOIN a" * 40 + " WHERE" + " ON" * 40, id="backtracking"),
    ],
)
def test_other_sql(sql):
    assert not sql_reads(sql)
