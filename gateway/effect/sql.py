"""Whether SQL plainly only reads, whichever database runs it."""

from gateway.effect.vocabulary import terms

_LIMIT = 10_000
# The parser backtracks over nested calls and joins, which takes exponential time without a budget.
_NODE_LIMIT = 2000
_DIALECTS = ("postgres", "mysql", "sqlite", "tsql")

# Only what all dialects split the same way. Whatever is left over is ambiguous: `#`, `$$`, `/*!`, a backslash.
_TOKEN = "|".join(
    (
        r"([ \t\r\n]+|--(?:[ \t][^\r\n]*)?(?:\r?\n|\z)|/\*[ \t\r\n](?:[^*/]|\*+[^*/])*\*+/)",
        r"(--|/\*|//|[nN]?[qQ]'|'''|:=)",
        r"'(?:[^'\\]|'')*'",
        r'"[\pL\pN_ .%]+"|`[\pL\pN_ .]+(?:-[\pL\pN_.]+)*`|\[[\pL\pN_ ,:]*\]',
        r"[\pL_][\pL\pN_]*|[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]*)?|\$[0-9]+",
        r"->>?|::|<[=>]|[>!]=|\|\||[-+*/%<>=!~|&^.,:;()?@]",
        r"((?s:.))",
    )
).encode()
# SQL Server needs no semicolon between statements, so `SELECT 1 DELETE FROM t` is two of them.
CHANGING_KEYWORDS = terms(
    """insert update delete merge drop create alter truncate grant revoke deny exec execute call set into shutdown kill
    backup restore dbcc reconfigure waitfor checkpoint commit rollback begin declare use lock nextval writetext
    updatetext disable enable setuser revert receive updlock xlock tablockx holdlock mutation remove"""
)
_BEFORE_BRACKET = terms(
    """select from where and or not in exists as on using join over filter group by having when then else case between
    like ilike is any all some union intersect except distinct values lateral limit offset top rollup cube sets
    materialized row array varchar char nvarchar decimal numeric timestamp
    count sum avg min max abs round floor ceil ceiling mod power sqrt exp ln log sign trunc greatest least coalesce
    nullif ifnull isnull nvl if iif cast try_cast convert extract lower upper length len char_length trim ltrim rtrim
    substr substring left right concat concat_ws replace position strpos instr lpad rpad reverse split_part format
    printf initcap md5 regexp_replace now date time datetime strftime julianday date_trunc date_part date_format
    date_add date_sub dateadd datediff timestampdiff to_char to_date to_timestamp from_unixtime unix_timestamp age year
    month day hour minute week quarter curdate getdate current_date row_number rank dense_rank ntile lag lead
    first_value last_value percent_rank percentile_cont percentile_disc median stddev variance string_agg array_agg
    group_concat bool_and bool_or json_agg jsonb_agg json_extract json_object json_array json_value json_build_object
    jsonb_build_object array_length unnest generate_series typeof version database current_database current_schema
    random rand pg_size_pretty pg_relation_size pg_total_relation_size pg_database_size"""
)
_EXPLAIN_OPTIONS = terms("explain analyze verbose query plan")
_PRAGMAS = terms("table_info table_xinfo table_list index_list index_info foreign_key_list database_list")


def sql_reads(sql: str) -> bool:
    """Whether this is one plain SELECT, its EXPLAIN, or a look at the schema."""
    tokens = _tokens(sql) if len(sql) <= _LIMIT else []
    while tokens and tokens[-1] == ";":
        tokens.pop()
    if tokens and tokens[0].lower() == "explain":
        while tokens and tokens[0].lower() in _EXPLAIN_OPTIONS:
            del tokens[0]
    words = [token.lower() for token in tokens]
    if words[:2] == ["show", "create"]:
        del words[1]
    if not words or ";" in words or not CHANGING_KEYWORDS.isdisjoint(words):
        return False
    if words[0] == "pragma":
        return len(words) > 1 and words[1] in _PRAGMAS
    if words[0] in ("show", "describe", "desc"):
        return "(" not in words and "select" not in words
    return words[0] in ("select", "with", "(") and _calls_are_known(words) and _is_query(sql, tokens)


def _tokens(sql: str) -> list[str]:
    """The text without spaces and comments, or nothing if dialects could disagree about it."""
    import re2

    tokens: list[str] = []
    spaced = True
    for match in re2.finditer(_TOKEN, sql.encode(errors="replace")):
        space, ambiguous, unknown = match.groups()
        token = match.group().decode()
        # Some dialects read `0x1delete` as a number and a keyword.
        glued = token[0].isalpha() and tokens and tokens[-1][0].isdigit() and not spaced
        if ambiguous or unknown or glued:
            return []
        if not (spaced := bool(space)):
            tokens.append(token)
    return tokens


def _calls_are_known(words: list[str]) -> bool:
    for earlier, name, word in zip(["", "", *words], ["", *words], words, strict=False):
        is_call = word == "(" and (name[-1:].isalnum() or name[-1:] in ("_", '"', "`", "]"))
        names_columns = earlier in ("with", "recursive")
        if is_call and (earlier == "." or not (name in _BEFORE_BRACKET or names_columns)):
            return False
    return True


def _is_query(sql: str, tokens: list[str]) -> bool:
    import sqlglot
    from sqlglot import expressions

    statement = " ".join(tokens) if sql.lstrip()[:7].lower() == "explain" else sql
    for dialect in _DIALECTS:
        try:
            tree = sqlglot.parse(statement, read=dialect, max_nodes=_NODE_LIMIT)[0]
        except Exception:  # on odd input the parser raises more than its own errors
            continue
        is_query = isinstance(tree, expressions.Query)
        return bool(tree and is_query and not tree.find(expressions.Lock, expressions.NextValueFor))
    return False
