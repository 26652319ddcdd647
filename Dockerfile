FROM python:3.11-slim AS installed
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /app
COPY . .
RUN pip install --constraint constraints.txt ".[prover]" \
    && useradd --create-home --uid 10001 prover \
    && install --directory --owner prover --mode 700 /state

FROM installed AS integration-test
RUN pip install --constraint constraints.txt pytest
USER prover
# The suite's conftest.py would forbid connections to the other containers.
ENTRYPOINT ["pytest", "--noconftest", "-p", "no:cacheprovider", "tests/integration"]

FROM installed AS prover
USER prover
# Beyond loopback, the server starts only when QPROVER_TOKEN is set.
ENV QPROVER_HOST=0.0.0.0
# QPROVER_STATE is left unset, so that a paid server cannot start on a throwaway volume by default.
WORKDIR /state
VOLUME /state
EXPOSE 8000
# The health check learns the port and the scheme from this file, however they were set.
ENV QPROVER_URL_FILE=/dev/shm/qprover.url
HEALTHCHECK --interval=10s --start-period=30s CMD qprover health || exit 1
ENTRYPOINT ["qprover"]
CMD ["serve"]
