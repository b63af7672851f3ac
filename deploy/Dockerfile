# From the root of the repository: docker build -f deploy/Dockerfile -t samehand .
FROM python:3.14-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/samehand \
    && /opt/samehand/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.14-slim
RUN useradd --uid 10001 --create-home samehand \
    && install -d -o samehand /var/cache/samehand
COPY --from=build /opt/samehand /opt/samehand
COPY deploy/with-secrets /usr/local/bin/
# KubeRay runs Ray's own commands through a login shell, which resets the path.
RUN ln -s /opt/samehand/bin/samehand /opt/samehand/bin/ray /usr/local/bin/
ENV SAMEHAND_CACHE=/var/cache/samehand/index \
    XDG_CACHE_HOME=/var/cache/samehand \
    RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled:// \
    AWS_EC2_METADATA_DISABLED=true
USER 10001
WORKDIR /home/samehand
ENTRYPOINT ["with-secrets", "samehand"]
CMD ["--help"]
