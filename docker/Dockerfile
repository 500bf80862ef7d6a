# Build from the repository's root: docker build -f docker/Dockerfile -t aftercall .
FROM python:3.11-slim AS build
COPY . /src
RUN python -m venv --without-pip /opt/aftercall \
    && python -m pip --python /opt/aftercall/bin/python install --no-cache-dir --constraint /src/constraints.txt /src
# The embedded engine is half of the image, and a ClickHouse server makes it needless.
ARG STORE=embedded
RUN [ "$STORE" != server ] || python -m pip --python /opt/aftercall/bin/python uninstall --yes chdb-core pandas

FROM python:3.11-slim
RUN groupadd --gid 10001 aftercall \
    && useradd --uid 10001 --gid 10001 --no-create-home --home-dir /data aftercall \
    && install -d -o aftercall -g aftercall -m 700 /data
COPY --from=build /opt/aftercall /opt/aftercall
# Listening beyond loopback makes AFTERCALL_API_TOKEN a condition of starting.
ENV PATH=/opt/aftercall/bin:$PATH AFTERCALL_HOST=0.0.0.0 AFTERCALL_DATA_DIR=/data
USER 10001:10001
VOLUME /data
EXPOSE 4317 4318
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('AFTERCALL_HTTP_PORT') or 4318)); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["aftercall"]
CMD ["serve"]
