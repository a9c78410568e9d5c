"""The launchers' own options, which must be passed over to find what they start."""


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


# Options that take a value. Any other is taken for a switch.
NPM = _set(
    "-p --package -c --call --registry --cache --prefix --userconfig --loglevel -w --workspace --node-options"
    " -C --dir --cwd --filter --reporter --allow-build"
)
UV = _set(
    "--from --spec -w --with --with-editable --with-requirements -p --python --directory --project --package --extra"
    " --group --only-group --no-group --no-extra --env-file --index --default-index -i --index-url --extra-index-url"
    " -f --find-links --index-strategy --keyring-provider -c --constraints --overrides -b --build-constraints"
    " --cache-dir --config-file --color --prerelease --resolution --exclude-newer --link-mode --refresh-package"
    " --reinstall-package -P --upgrade-package -C --config-setting --python-preference --python-platform"
    " --allow-insecure-host --pip-args"
)
INTERPRETER = _set(
    "-r --require --import --loader --experimental-loader --env-file -C --conditions --cwd --preload --tsconfig"
    " -e --eval --config -c --import-map --cert --location -L --log-level"
)
SSH = _set("-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -R -S -W -w")
ENV = _set("-u --unset -C --chdir -S --split-string")
WSL = _set("-d --distribution -u --user --cd")
BUILD_TOOL = _set("-c --configuration --bin -p --package --features -tags")
# Docker is the other way round: few of its options are switches.
DOCKER_SWITCHES = _set(
    "--rm --interactive --tty --init --detach --privileged --read-only --publish-all --quiet --no-healthcheck"
    " --oom-kill-disable --sig-proxy --disable-content-trust --replace --debug --tls --tlsverify --remote --no-deps"
    " --no-TTY --build --service-ports --use-api-socket"
)
