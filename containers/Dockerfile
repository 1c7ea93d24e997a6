# One target for each executable, with only the libraries that it imports. `images.py` builds them all.
#
#   core ─┬─ plan, report
#         └─ compiled ─┬─ ingest, regions
#                      └─ tables ─┬─ dmr
#                                 └─ learning ─── segment, screen
#
# Epiloom itself is the last layer of each, so a new release moves a few megabytes.

ARG BASE=docker.io/library/python:3.15-slim

FROM ${BASE} AS core
# Nextflow measures a task with ps.
RUN command -v ps || (apt-get update && apt-get install -y --no-install-recommends procps && rm -r /var/lib/apt/lists/*)
RUN python3 -m venv /opt/epiloom
# Kernels are compiled for any processor of the architecture, since the machine that runs a task is not known.
ENV PATH=/opt/epiloom/bin:$PATH \
    PYTHONNOUSERSITE=1 \
    EPILOOM_KERNELS=/opt/epiloom/kernels \
    NUMBA_CPU_NAME=generic
COPY requirements.lock /opt/epiloom/
COPY install /opt/epiloom/bin/epiloom-install
# Of bioframe only the array layer is used, which needs none of its plotting libraries.
RUN --mount=type=bind,source=wheels,target=/wheels \
    epiloom-install charset-normalizer click formulaic isal numpy pandas pluggy pyarrow pydantic python-calamine scipy xopen \
    && epiloom-install --no-deps bioframe

FROM core AS compiled
RUN --mount=type=bind,source=wheels,target=/wheels epiloom-install numba

FROM compiled AS tables
# A plugin's image is built on one of these, and compiles its kernels by whole runs, which need jinja2.
RUN --mount=type=bind,source=wheels,target=/wheels epiloom-install jinja2 rdata threadpoolctl

FROM tables AS learning
RUN --mount=type=bind,source=wheels,target=/wheels epiloom-install scikit-learn

# Not shipped: hmmlearn has no wheel for this Python, and no image should carry a compiler.
FROM core AS hmmlearn
RUN --mount=type=bind,source=wheels,target=/wheels \
    mkdir /built && if ls /wheels/hmmlearn-*.whl 2>/dev/null; then cp /wheels/hmmlearn-*.whl /built; else \
        apt-get update && apt-get install -y --no-install-recommends g++ \
        && pip wheel --quiet --no-deps --constraint /opt/epiloom/requirements.lock --wheel-dir /built hmmlearn; \
    fi

# Not shipped: a whole installation that compiles every kernel once. /own is Epiloom without its libraries.
FROM learning AS warm
COPY --from=hmmlearn /built /tmp/built
COPY epiloom-*.whl /tmp/
RUN --mount=type=bind,source=wheels,target=/wheels \
    epiloom-install --no-deps --no-warn-script-location --root /own /tmp/epiloom-*.whl \
    && epiloom-install /tmp/built/*.whl /tmp/epiloom-*.whl \
    && python -m epiloom.warm \
    && cp -r /opt/epiloom/kernels /own/opt/epiloom/ \
    && chmod -R a+rX /own

FROM core AS plan
COPY --from=warm /own/ /

FROM compiled AS ingest
COPY --from=warm /own/ /

FROM compiled AS regions
COPY --from=warm /own/ /

FROM tables AS dmr
COPY --from=warm /own/ /

FROM learning AS segment
COPY --from=hmmlearn /built /tmp/built
RUN epiloom-install --no-index /tmp/built/*.whl && rm -r /tmp/built
COPY --from=warm /own/ /

FROM learning AS screen
RUN --mount=type=bind,source=wheels,target=/wheels epiloom-install umap-learn
COPY --from=warm /own/ /

FROM core AS report
RUN --mount=type=bind,source=wheels,target=/wheels epiloom-install jinja2
COPY --from=warm /own/ /
