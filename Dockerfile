FROM python:3.13-slim

# Kernels are cached for one kind of processor. This one runs on every machine of the image's architecture.
ENV NUMBA_CACHE_DIR=/var/cache/causaltime \
    NUMBA_CPU_NAME=generic \
    CAUSALTIME_DATA_DIR=/var/lib/causaltime \
    PYTHONUNBUFFERED=1

WORKDIR /src
COPY pyproject.toml constraints.txt ./
COPY causaltime causaltime
COPY schemas schemas
COPY workers workers
COPY service service
RUN pip install --no-cache-dir --constraint constraints.txt . \
    && useradd --uid 10001 --create-home causaltime \
    && install --directory --owner causaltime "$NUMBA_CACHE_DIR" "$CAUSALTIME_DATA_DIR"

USER 10001
WORKDIR /home/causaltime
RUN causaltime compile

EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=4)"]
ENTRYPOINT ["causaltime"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
