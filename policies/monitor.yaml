# Records what `default` would do, and blocks nothing.

extends: default
enforce: false
