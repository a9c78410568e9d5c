# yaml-language-server: $schema=schema.json
# For mcp-server-git, named `git`: commit freely in one tree, and touch no repository outside it.

rules:
  - match: {server: git}
    when: '!under(args.repo_path, "/srv/project")'
    action: deny
    reason: only repositories under /srv/project may be used
  - match: {server: git, tool: [git_add, git_commit]}
    action: allow
  - match: {server: git, tool: [git_create_branch, git_checkout]}
    when: args.branch_name.startsWith("agent/")
    action: allow
