# An image for a third party's engine. The build context holds the plugin's wheel, and any wheels that it needs.
#
#   docker build --file containers/plugin.Dockerfile --build-arg BASE=localhost/epiloom-dmr:TAG \
#       --build-arg ENGINE=example --tag localhost/epiloom-example dist
#
# BASE is the image of the engine's kind: epiloom-dmr, epiloom-segment, epiloom-screen or, with no ENGINE, another.

ARG BASE
FROM ${BASE}
ARG ENGINE
COPY *.whl /tmp/plugin/
RUN pip install --no-cache-dir --no-index --no-deps /tmp/plugin/*.whl && rm -r /tmp/plugin
RUN [ -z "$ENGINE" ] || python -m epiloom.warm "$ENGINE"
