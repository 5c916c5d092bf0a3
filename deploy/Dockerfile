# From the repository's root: docker build -f deploy/Dockerfile -t bugsleuth .

FROM rust:1.95-slim-trixie AS build
# OpenSSL is built from source for git2, with perl and make.
RUN apt-get update \
    && apt-get install -y --no-install-recommends make perl \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY src src
RUN cargo build --release --locked

FROM debian:trixie-slim
# bubblewrap is the sandbox of an agent: explorer. docs/agents.md shows how to add the agent.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -m 700 -o 10001 -g 10001 /data
COPY --from=build /source/target/release/bugsleuth /usr/local/bin/bugsleuth
USER 10001:10001
ENV BUGSLEUTH_DATA_DIR=/data BUGSLEUTH_LISTEN=0.0.0.0:3000
VOLUME /data
EXPOSE 3000
ENTRYPOINT ["bugsleuth"]
CMD ["serve"]
