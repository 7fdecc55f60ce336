# From the project's root: docker build -f deploy/Dockerfile -t snowstream:0.2.0.dev0 .

FROM python:3.11-slim-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev
WORKDIR /src
COPY MANIFEST.in README.md pyproject.toml setup.py ./
COPY snowstream snowstream
RUN python -m venv /opt/snowstream \
    && /opt/snowstream/bin/pip install --no-cache-dir ".[confluent,files,registry]"

FROM python:3.11-slim-bookworm
RUN groupadd --gid 10001 snowstream \
    && useradd --uid 10001 --gid 10001 --home-dir /srv/snowstream --shell /usr/sbin/nologin snowstream \
    && install -d -o 10001 -g 10001 -m 0700 /srv/snowstream/state
COPY --from=build /opt/snowstream /opt/snowstream
ENV PATH=/opt/snowstream/bin:$PATH \
    SNOWSTREAM_BROKER__CLIENT=confluent \
    SNOWSTREAM_METRICS__HOST=0.0.0.0
# Every command finds config.yaml here, if one is mounted, and keeps its files under state/.
WORKDIR /srv/snowstream
VOLUME /srv/snowstream/state
USER 10001:10001
EXPOSE 9464
ENTRYPOINT ["snowstream"]
CMD ["run"]
