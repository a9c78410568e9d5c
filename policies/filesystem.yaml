# yaml-language-server: $schema=schema.json
# For @modelcontextprotocol/server-filesystem, named `files`: free work in one folder, and no access to another.

rules:
  - match: {server: files}
    when: >-
      ["path", "source", "destination"].exists(key, key in args && under(args[key], "/srv/project/private"))
      || (has(args.paths) && args.paths.exists(path, under(path, "/srv/project/private")))
    action: deny
    reason: this folder is private
  - match: {server: files, tool: [write_file, edit_file, create_directory]}
    when: under(args.path, "/srv/project/scratch")
    action: allow
  - match: {server: files, tool: move_file}
    when: under(args.source, "/srv/project/scratch") && under(args.destination, "/srv/project/scratch")
    action: allow
