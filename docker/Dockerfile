# From the repository's root: docker build -f docker/Dockerfile -t gatepost .
# Not Alpine: a dependency has no musl wheel.
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv --without-pip /opt/gatepost \
    && pip --python /opt/gatepost/bin/python install --no-cache-dir ".[postgres]"

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home --home-dir /var/lib/gatepost gatepost
COPY --from=build /opt/gatepost /opt/gatepost
ENV PATH=/opt/gatepost/bin:$PATH GATEPOST_HOME=/var/lib/gatepost/state
USER 10001:10001
WORKDIR /var/lib/gatepost
EXPOSE 8765
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-I", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["gatepost"]
CMD ["serve", "--config", "/etc/gatepost/gateway.yaml", "--host", "0.0.0.0", "--log-format", "json"]
