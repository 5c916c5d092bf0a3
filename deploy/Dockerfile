# From the repository's root: docker build -f deploy/Dockerfile -t bugsleuth .

FROM rust:1.95-slim-trixie AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock app-manifest.yml ./
# Not compiled, but Cargo refuses a manifest that declares a target without its file.
COPY tests/trials/main.rs tests/trials/
COPY src src
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target,sharing=locked \
    cargo build --release --locked \
    && cp target/release/bugsleuth /bugsleuth

FROM debian:trixie-slim
# bubblewrap is the sandbox of an agent: explorer. docs/agents.md shows how to add the agent.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -m 700 -o 10001 -g 10001 /data
COPY --from=build /bugsleuth /usr/local/bin/bugsleuth
USER 10001:10001
ENV BUGSLEUTH_DATA_DIR=/data BUGSLEUTH_LISTEN=0.0.0.0:3000 BUGSLEUTH_LOG_FORMAT=json
VOLUME /data
EXPOSE 3000
# Bash makes the request, which spares the image an HTTP client.
HEALTHCHECK CMD ["bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/${BUGSLEUTH_LISTEN##*:} && printf 'GET /readyz HTTP/1.0\\r\\n\\r\\n' >&3 && read -r _ status _ <&3 && [[ $status == 200 ]]"]
ENTRYPOINT ["bugsleuth"]
CMD ["serve"]
