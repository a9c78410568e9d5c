# Two replicas behind nginx, on PostgreSQL, before one community server. See docs/replicas.md.
name: gatepost

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-replica: &replica
  <<: *confined
  image: gatepost
  pull_policy: never
  init: true
  environment:
    GATEPOST_STORE: postgresql://gatepost@postgres/gatepost
    GATEPOST_KEYS: /run/keys
    PGSERVICEFILE: /run/secrets/store_service
    PGSERVICE: gatepost
  secrets: [store_service]
  volumes:
    # A folder, since a mounted file misses an editor's save.
    - ./config:/etc/gatepost:ro
    - ./secrets/keys:/run/keys:ro
  tmpfs: [/tmp, "/var/lib/gatepost:uid=10001,gid=10001,mode=0700"]
  ulimits: {nofile: 65536}
  stop_grace_period: 30s # longer than drain_timeout
  depends_on:
    postgres: {condition: service_healthy}

services:
  # Fixed addresses, because nginx resolves a name only when it starts.
  gateway-a:
    <<: *replica
    hostname: gateway-a
    networks: {front: {ipv4_address: 172.29.87.11}, store: {}, servers: {}, outbound: {}}

  gateway-b:
    <<: *replica
    hostname: gateway-b
    networks: {front: {ipv4_address: 172.29.87.12}, store: {}, servers: {}, outbound: {}}

  nginx:
    <<: *confined
    image: nginx:1.28
    user: "101:101"
    entrypoint: [nginx, -e, stderr, -g, "daemon off;"]
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./nginx.conf:/etc/nginx/nginx.conf:ro"]
    tmpfs: [/tmp]
    ulimits: {nofile: 65536}
    networks: [edge, front]
    depends_on:
      gateway-a: {condition: service_healthy}
      gateway-b: {condition: service_healthy}

  postgres:
    <<: *confined
    image: postgres:15-bookworm
    user: postgres
    environment:
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres_password
    secrets: [postgres_password, store_password]
    volumes:
      - store:/var/lib/postgresql/data
      - ./init.sql:/docker-entrypoint-initdb.d/init.sql:ro
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    networks: [store]
    healthcheck:
      # Over TCP, which is closed until init.sql has run.
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 5s
      start_period: 30s

  everything:
    <<: *confined
    build: {context: ., dockerfile: everything.Dockerfile}
    init: true
    mem_limit: 512m
    pids_limit: 128
    networks: [servers]

networks:
  edge: {}
  outbound: {} # to the OIDC issuer, remote servers and webhooks
  front:
    internal: true
    ipam:
      config: [{subnet: 172.29.87.0/24, ip_range: 172.29.87.128/25}]
  store: {internal: true}
  servers: {internal: true}

volumes:
  store: {}

secrets:
  postgres_password: {file: secrets/postgres_password}
  store_password: {file: secrets/store_password}
  store_service: {file: secrets/store_service}
