# The image of the edge, the orchestrator, the broker and the watcher. From the top of the repository:
#   docker build --file deploy/Dockerfile --tag rowhouse .

FROM node:24-trixie-slim AS node

FROM rust:1.95-trixie AS build
# Cargo builds the web app too.
COPY --from=node /usr/local /usr/local
WORKDIR /source
COPY . .
RUN cargo install --locked --path crates/rowhouse --root /out --no-track

FROM debian:trixie-slim AS program
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates \
 && rm -rf /var/lib/apt/lists/*
# A release has its archive here, with the licences.
COPY --from=build /out /usr/local

# The Compose test builds this stage on a `program` of its own.
FROM program
# A new volume takes its owner from the folder that it is mounted on. /data/run stays root's: the broker shares it
# with the orchestrator, and may write to trust.pem but must not rearrange the places where others mount.
RUN mkdir -p /data/run \
 && cd /data \
 && mkdir -m 700 edge broker boxes run/edge run/orchestrator run/broker run/in run/out \
      run/edge-watch run/orchestrator-watch run/broker-watch \
 && touch run/trust.pem \
 && chown 65532:65532 . edge broker boxes run/*
ENV ROWHOUSE_DATA=/data
ENV ROWHOUSE_LISTEN=0.0.0.0:7420
# As `rowhouse up` sets them for its services.
ENV GLIBC_TUNABLES=glibc.malloc.arena_max=2:glibc.malloc.mmap_threshold=1048576:glibc.malloc.trim_threshold=1048576
USER 65532:65532
EXPOSE 7420 7022
ENTRYPOINT ["rowhouse"]
CMD ["--help"]
