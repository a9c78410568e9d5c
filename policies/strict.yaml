# A person reviews every definition and approves every change, outside the client.

extends: default
unknown_methods: deny

calls:
  unreviewed: confirm

approvals:
  channels: [terminal, console, api]
  grants: false

pins:
  first_contact: review
  on_change: server

guards:
  refuse: [credential-location, secret-argument, planted-value]

results:
  instructions: withhold
