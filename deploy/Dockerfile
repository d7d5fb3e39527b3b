# From the checkout: docker build -f deploy/Dockerfile -t spamloop .
FROM python:3.11-slim AS build
COPY pyproject.toml README.md LICENSE /source/
COPY spamloop /source/spamloop
RUN python -m venv /opt/spamloop \
    && /opt/spamloop/bin/pip install --no-cache-dir "/source[postgres,nats,notify]"

FROM python:3.11-slim
COPY --from=build /opt/spamloop /opt/spamloop
RUN useradd --uid 10001 --no-create-home --home-dir /var/lib/spamloop spamloop \
    && install -d -o spamloop -g spamloop -m 700 /var/lib/spamloop /var/cache/spamloop
USER 10001
WORKDIR /var/lib/spamloop
ENV PATH=/opt/spamloop/bin:$PATH XDG_CACHE_HOME=/var/cache/spamloop NUMBA_CACHE_DIR=/var/cache/spamloop
RUN python -m spamloop.model.precompile
VOLUME /var/lib/spamloop
EXPOSE 8000 2775
HEALTHCHECK --start-period=120s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["spamloop"]
CMD ["serve", "--host", "0.0.0.0"]
