# docs/frigate.md says how to run this, and what has been tried.
ARG BASE=python:3.14-slim
FROM ${BASE}

COPY pyproject.toml README.md LICENSE /source/
COPY bestshot /source/bestshot
RUN python3 -m venv /opt/bestshot \
    && /opt/bestshot/bin/pip install --no-cache-dir "/source[mqtt,metrics,review]" \
    && rm -r /source \
    && useradd --uid 1000 --no-create-home bestshot \
    && install --directory --owner bestshot --mode 700 /shots

ENV PATH=/opt/bestshot/bin:$PATH
USER 1000
VOLUME /shots
HEALTHCHECK --start-period=60s --timeout=10s \
    CMD ["python3", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 9470); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["bestshot"]
CMD ["run", "--config", "/config/site.yaml", "--output", "/shots", "--metrics-port", "9470"]
