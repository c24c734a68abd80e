# Any Debian-like image with Python 3.11 or newer and its venv module will do.
ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /source
# run: the server alone. extras: also PostgreSQL and Dask.
ARG REQUIREMENTS=run
COPY requirements/${REQUIREMENTS}.txt requirements.txt
RUN python3 -m venv /opt/partita \
    && /opt/partita/bin/pip install --no-cache-dir --no-deps -r requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY service service
RUN /opt/partita/bin/pip install --no-cache-dir --no-deps . \
    && NUMBA_CACHE_DIR=/opt/kernels /opt/partita/bin/python -c "from partita.core.warmup import warm; warm()" \
    && chmod -R a+rX /opt/kernels

FROM ${BASE_IMAGE}
RUN useradd --uid 10001 --user-group --home-dir /data --no-create-home partita \
    && install -d -o partita -g partita /data /bodies
COPY --from=build /opt/partita /opt/partita
COPY --from=build /opt/kernels /opt/kernels
COPY --chmod=755 docker-entrypoint.sh /usr/local/bin/
ENV PATH=/opt/partita/bin:$PATH \
    HOME=/data \
    NUMBA_CACHE_DIR=/opt/kernels \
    PARTITA_DATA_DIR=/data \
    PARTITA_HOST=0.0.0.0
USER 10001:10001
# With a read-only root and no /tmp, Python puts temporary files in the working folder.
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=3s --start-period=60s \
    CMD ["python3", "-c", "import os, http.client as h; c = h.HTTPConnection('127.0.0.1', int(os.getenv('PARTITA_PORT', 8000))); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["serve"]
