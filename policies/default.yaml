# Reads run; calls that write or destroy wait for a person.
# Every policy extends this one in the end, so these are Gatepost's defaults.

enforce: true
unknown_methods: allow

calls:                      # what happens when no rule matches
  read: allow
  write: confirm
  destructive: confirm
  unreviewed: allow         # tools that no person has reviewed; counts where it is stricter

approvals:
  # wait is unset: 45s, or longer for clients known to allow it
  valid_for: 10m
  channels: [dialog, terminal, console, api]
  grants: true
  longest_grant: 8h
  max_waiting: 200

pins:
  first_contact: pin        # clean definitions are pinned; flagged ones are withheld
  on_change: tool           # only the changed tool is withheld
  keep_accepted_text: []

scanner:
  mute: []                  # entries of {server, tool, rule}

guards:
  refuse: []                # guards that refuse where they would ask
  "off": []                 # entries of {guard, server, tool}

results:
  instructions: warn        # a result that instructs the model is delivered under a warning
  # budget is unset: no result is cut

search: false               # true: a tool that finds tools, in place of all definitions

profiles:                   # views that a client can choose
  read-only:
    - {match: {effect: read}, action: show}
    - {action: hide}

notify:
  desktop: true             # under `gatepost run`
  webhooks: []              # entries of {url, secret}

limits:
  message_bytes: 64MiB
  nesting: 200
  tools: 10000
  open_requests: 10000
  request_timeout: 1h
  listing_timeout: 30s
