FROM rust:1.95-trixie AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --home-dir /data sqlmend
COPY --from=build /source/target/release/sqlmend /usr/local/bin/
USER sqlmend
WORKDIR /data
VOLUME /data
ENV SQLMEND_HOST=0.0.0.0
EXPOSE 7878
ENTRYPOINT ["sqlmend"]
CMD ["serve"]
