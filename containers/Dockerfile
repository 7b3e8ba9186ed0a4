# Build from the repository's root with `make image`. Stages run from the least to the most often
# changed, so that a change to the source rebuilds only the last layers.
ARG BASE=docker.io/library/debian:13-slim


FROM ${BASE} AS system
COPY containers/debian /tmp/debian
RUN export DEBIAN_FRONTEND=noninteractive \
    && cp /tmp/debian/no-manuals.cfg /etc/dpkg/dpkg.cfg.d/no-manuals \
    && install -D -m 644 /tmp/debian/left-out.control /tmp/left-out/DEBIAN/control \
    && dpkg-deb --build /tmp/left-out && dpkg --install /tmp/left-out.deb \
    && apt-get update -qq \
    && grep -v '^#' /tmp/debian/packages.txt \
        | xargs apt-get install -y -qq --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
        >/dev/null \
    && apt-get clean && rm -rf /var/lib/apt/lists/* /tmp/*


# rpy2 is compiled against this R.
FROM system AS libraries
RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        -o Dpkg::Options::=--force-unsafe-io \
        r-base-dev libdeflate-dev libtirpc-dev libzstd-dev zlib1g-dev python3-dev python3-venv \
        >/dev/null \
    && apt-get clean
COPY containers/requirements.txt /tmp/
# The optional secret holds the certificates of a network that inspects TLS.
RUN --mount=type=secret,id=certificates,target=/etc/ssl/certs/ca-certificates.crt \
    export PIP_CERT=/etc/ssl/certs/ca-certificates.crt SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt \
    && python3 -m venv /opt/tools \
    && /opt/tools/bin/pip install --quiet --no-cache-dir uv==0.14.0 hatchling==1.33.0 \
    && python3 -m venv --without-pip /opt/scituna \
    && RPY2_CFFI_MODE=API /opt/tools/bin/uv pip install --quiet --no-cache --no-deps \
        --python /opt/scituna --requirements /tmp/requirements.txt \
    && cd /opt/scituna/lib/python3.13/site-packages \
    && find . -type d -name tests -prune -exec rm -r {} + \
    && rm -r pyarrow/include pyarrow/*flight* \
    && strip --strip-debug ot/bsp/*.so \
    && python3 -m compileall -q -j 0 --invalidation-mode unchecked-hash .


FROM libraries AS package
COPY pyproject.toml README.md LICENSE /source/
COPY scituna_bridge /source/scituna_bridge
COPY r /source/r
COPY containers/writable_caches.py /source/
WORKDIR /source
RUN site=/staged/opt/scituna/lib/python3.13/site-packages \
    && /opt/tools/bin/hatchling build --target wheel \
    && wheel=$(echo dist/*.whl) \
    && { /opt/tools/bin/uv pip install --python /opt/scituna --no-index --dry-run "$wheel[r]" \
        || { echo "The pins are out of date. Run: scripts/image.sh pins" >&2; exit 1; }; } \
    && /opt/tools/bin/uv pip install --python /opt/scituna --prefix /staged/opt/scituna \
        --no-deps "$wheel" \
    && cp writable_caches.py "$site" && echo "import writable_caches" >"$site/writable_caches.pth" \
    && python3 -m compileall -q --invalidation-mode unchecked-hash "$site" \
    && mkdir -p /staged/usr/local/lib/R/site-library \
    && R CMD INSTALL --library=/staged/usr/local/lib/R/site-library r \
    && chmod -R a+rX /staged


FROM system
COPY --from=libraries /opt/scituna /opt/scituna
COPY --from=package /staged /
# Singularity mounts the home folder and passes the host's variables on, except those set here.
ENV PATH=/opt/scituna/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    LANG=C.UTF-8 LC_ALL=C.UTF-8 \
    PYTHONHOME="" PYTHONPATH="" PYTHONNOUSERSITE=1 \
    R_HOME=/usr/lib/R R_LIBS="" R_LIBS_SITE="" R_LIBS_USER=NULL \
    R_ENVIRON="" R_ENVIRON_USER=/dev/null R_PROFILE="" R_PROFILE_USER=/dev/null \
    RETICULATE_PYTHON=/opt/scituna/bin/python
ARG VERSION=unknown
ARG REVISION=unknown
LABEL org.opencontainers.image.title="scituna-bridge" \
    org.opencontainers.image.description="Remove batch effects from single-cell data and return corrected gene expression" \
    org.opencontainers.image.licenses="MIT AND GPL-2.0-or-later AND GPL-3.0-or-later" \
    org.opencontainers.image.version="${VERSION}" \
    org.opencontainers.image.revision="${REVISION}"
CMD ["scituna-bridge", "--help"]
