# Build from the repository's root: docker build -f deploy/Dockerfile .
FROM python:3.11-slim

COPY . /src
RUN pip install --no-cache-dir --constraint /src/requirements.lock /src \
    && rm -r /src \
    && useradd --uid 10001 --create-home pairgauge \
    && install -d -o pairgauge /data

USER pairgauge
WORKDIR /data
ENV NUMBA_CACHE_DIR=/data/.numba OPENBLAS_NUM_THREADS=1
ENTRYPOINT ["pairgauge"]
CMD ["--help"]
