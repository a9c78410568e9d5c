# yaml-language-server: $schema=schema.json
# For GitHub's server, named `github`: changes stay within one owner, and people merge.

rules:
  - match: {server: github, tool: [merge_pull_request, "delete_*"]}
    action: deny
    reason: a person merges and deletes on GitHub
  - match: {server: github, effect: [write, destructive]}
    when: '!has(args.owner) || args.owner.lowerAscii() != "example-org"'
    action: deny
    reason: changes are limited to repositories of example-org
  - match: {server: github, tool: [create_branch, create_or_update_file, push_files]}
    when: args.repo == "internal-tools" && args.branch.startsWith("agent/")
    action: allow

rates:
  - match: {server: github, effect: [write, destructive]}
    calls: 30
    per: 1h

servers:
  - name: github
    refuse: [sampling]
