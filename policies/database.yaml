# yaml-language-server: $schema=schema.json
# For a SQL server named `db`. The effect comes from the parsed statement, so a plain SELECT runs.

rules:
  - match: {server: db, effect: write}
    action: confirm
    approvers: dba
  - match: {server: db, effect: destructive, group: dba}
    action: confirm
    approvers: dba
  - match: {server: db, effect: destructive}
    action: deny
    reason: only the dba group may delete or overwrite data

rates:
  - match: {server: db}
    calls: 120
    per: 1m
